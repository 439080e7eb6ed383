#include <fmt/core.h>

#include <csignal>

#include "support/catch.hpp"
#include "support/host.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

unsigned status_with(hosted& host, const std::string& tenant, const std::string& token) {
  return host.post(tenant, request(1, "ping"), {{"Authorization", "Bearer " + token}}).status;
}

json fields_of(const http::response& response) {
  INFO(response.body);
  REQUIRE(response.status == 200);
  return json::parse(response.body);
}

std::vector<std::string> files_named(const scratch& place, const std::string& part) {
  std::vector<std::string> found;
  std::error_code changing;
  for (fs::recursive_directory_iterator each{place.base, changing}, end; each != end;
       each.increment(changing)) {
    if (each->path().filename().string().find(part) != std::string::npos)
      found.push_back(each->path());
  }
  return found;
}

}  // namespace

TEST_CASE("a tenant is made from a template, once, and lasts across a restart") {
  const scratch place{
      "[templates.small]\nlimits.max_concurrent = 3\nshell.secret_env.S = 'env:VALUE'"};
  const program_options secret{.env = {"VALUE=quiet-4f9a1c"}};
  std::optional<hosted> host{std::in_place, place, secret};
  const auto made = host->make_tenant("ann", {{"template", "small"}});
  CHECK(made["url"] == host->url().origin() + "/t/ann/mcp");
  CHECK(host->run("ann", "echo kept > note; echo $S")["stdout"] == "[redacted]\n");
  const auto job = host->call("ann", "job_start", {{"command", "sleep 600"}})["job_id"];

  const auto again = fields_of(host->ask_api("POST", "", {{"name", "ann"}, {"template", "small"}}));
  CHECK(again["created_at"] == made["created_at"]);
  CHECK(host->ask_api("POST", "", {{"name", "ann"}}).status == 409);
  host.emplace(place, secret);

  for (const auto& each : {made, again}) CHECK(status_with(*host, "ann", each["token"]) == 200);
  CHECK(host->run("ann", "cat note")["stdout"] == "kept\n");
  CHECK(host->call("ann", "job_status", {{"job_id", job}})["state"] == "running");
  CHECK(host->call("ann", "runtime_status")["limits"]["max_concurrent"] == 3);
  CHECK(json::parse(host->ask_api("POST").body)["template"] == "default");
  CHECK(fields_of(host->ask_api("GET"))["tenants"].size() == 2);
}

TEST_CASE(
    "a deleted tenant's tokens stop and its jobs end, and a new one of its name gets nothing") {
  const scratch place{"jobs.max_running = 1\n[host]"};
  hosted host{place};
  const std::string token = host.make_tenant("ann")["token"];
  host.call("ann", "shell_run",
            {{"command", "touch old ~/old /tmp/old; export OLD=1"}, {"shell", "main"}});
  host.call("ann", "job_start",
            {{"command", "trap '' TERM; echo ready; exec -a old-job-of-ann sleep 600"},
             {"until", "ready"}});
  REQUIRE(host.call("ann", "job_start", {{"command", "touch started"}})["state"] == "queued");
  const auto old_jobs = [&] {
    return shell(place, "grep -ls '^old-job-of-an[n]' /proc/[0-9]*/cmdline || true");
  };
  REQUIRE(!old_jobs().empty());

  CHECK(host.ask_api("DELETE", "/ann").status == 204);

  CHECK(old_jobs().empty());
  CHECK(status_with(host, "ann", token) == 401);
  CHECK(host.ask_api("GET", "/ann").status == 404);
  CHECK(eventually(
      [&] { return files_named(place, "ann.").empty() && fs::is_empty(place.state / "jobs"); }));
  CHECK(eventually([&] {
    return run_program(place, {"token", "list"}).out.find("ann") == std::string::npos;
  }));
  host.make_tenant("ann");
  CHECK(status_with(host, "ann", token) == 401);
  CHECK(host.call("ann", "job_list")["jobs"].empty());
  CHECK(host.call("ann", "fs_changes")["changes"].empty());
  CHECK(host.call("ann", "shell_run",
                  {{"command", "echo $OLD; ls old ~/old /tmp/old"}, {"shell", "main"}})["stdout"] ==
        "\n");
}

TEST_CASE("a tenant cannot put off its deletion, by a preview that stalls or by deep folders") {
  const scratch place{"[host]"};
  hosted host{place};
  host.make_tenant("ann");
  const auto started = host.call("ann", "job_start",
                                 {{"until", "ready"}, {"command", R"(python3 -c 'import socket, time
door = socket.create_server(("", 8000)); print("ready"); peer = door.accept(); print("visited"); time.sleep(600)')"}});
  raw_peer peer{host.url()};
  peer.send(fmt::format(
      "POST / HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\nContent-Length: 99999999\r\n\r\n",
      started["ports"][0]["url"].get<std::string>().substr(7), host.token_of("ann")));
  REQUIRE(host.call("ann", "job_output",
                    {{"job_id", started["job_id"]}, {"until", "visited"}})["matched"] == true);
  peer.send_until_blocked();
  CHECK(host.run("ann", "mkdir -p $(printf 'd/%.0s' {1..700})")["limit"] == "disk");

  CHECK(host.ask_api("DELETE", "/ann").status == 204);

  CHECK(eventually([&] { return fs::is_empty(place.base / "state-workspaces"); }));
}

TEST_CASE("the settings cannot hand out the root or the name of a tenant that was made on demand") {
  const scratch place{"[host]"};
  hosted host{place};
  host.make_tenant("ann");
  write_file(place.config, GENERATE("[tenants.bob]\nroots = ['state-workspaces']",
                                    "[tenants.ann]\nroots = ['root']"));
  CHECK(host.reload()["event"] == "reload_failed");
  CHECK(host.run("ann", "true")["exit_code"] == 0);
}

TEST_CASE("a tenant expires, also while no host runs, unless it is given more time") {
  const scratch place{"[host]"};
  std::optional<hosted> host{place};
  for (const char* name : {"brief", "spared"}) host->make_tenant(name, {{"ttl_s", 3600}});
  CHECK(fields_of(host->ask_api("PATCH", "/spared", {{"ttl_s", nullptr}}))["expires_at"].is_null());
  host->run("brief", "touch file");
  host->ask_api("PATCH", "/brief", {{"ttl_s", 1}});
  if (GENERATE(false, true)) host.emplace(place);

  CHECK(eventually([&] {
    return host->ask_api("GET", "/brief").status == 404 && files_named(place, "brief").empty();
  }));

  CHECK(host->ask_api("GET", "/spared").status == 200);
}

TEST_CASE("limits are changed, and use is counted over a restart") {
  const scratch place{"[host]"};
  std::optional<hosted> host{place};
  host->make_tenant("ann", {{"limits", {{"max_processes", 50}}}});
  const auto changed =
      fields_of(host->ask_api("PATCH", "/ann", {{"limits", {{"max_disk_bytes", 50'000'000}}}}));
  CHECK(changed["limits"]["max_processes"] == 50);
  CHECK(host->call("ann", "runtime_status")["limits"]["max_disk_bytes"] == 50'000'000);
  CHECK(fields_of(host->ask_api(
            "PATCH", "/ann",
            {{"limits", {{"max_processes", nullptr}}}}))["limits"]["max_processes"] == 1024);
  host->run("ann", R"(head -c 3000000 /dev/zero > data; python3 -c 'import time
held = b"x" * 80_000_000
while time.process_time() < 0.5: pass')");
  ::kill(host->pid(), SIGTERM);
  host->await_exit();

  host.emplace(place);

  const auto usage = fields_of(host->ask_api("GET", "/ann"))["usage"];
  CHECK(usage["calls"] == 2);
  CHECK((usage["cpu_seconds"] >= 0.45 && usage["cpu_seconds"] < 0.95));
  CHECK((usage["peak_memory_bytes"] >= 80'000'000 && usage["peak_memory_bytes"] < 120'000'000));
  CHECK((usage["disk_bytes"] >= 3'000'000 && usage["disk_bytes"] < 4'000'000));
}

TEST_CASE("the API refuses what it cannot do, and changes nothing") {
  const scratch place;
  write_file(place.config, tenant_table(place, "listed"));
  hosted host{place};
  host.make_tenant("ann");
  const auto [body, cause] = GENERATE(
      table<std::string, std::string>({{R"({"name": "../x"})", "name is"},
                                       {R"({"name": 5})", "must be a string"},
                                       {R"({"template": "none"})", "no template"},
                                       {R"({"ttl_s": 0})", "ttl_s"},
                                       {R"({"ttl": 5})", "ttl_s"},
                                       {R"({"limits": {"max_processes": 0}})", "max_processes"},
                                       {R"({"limits": {"memory": 1}})", "memory"},
                                       {"[]", "JSON object"},
                                       {"{", "JSON object"},
                                       {std::string(9000, '['), "nested"}}));

  const auto refused = host.send(
      {"POST", "/v1/tenants", {{"Authorization", "Bearer " + host.token_of("--admin")}}, body});

  CHECK(refused.status == 400);
  CHECK_THAT(refused.body, has(cause));
  CHECK(host.send({"POST", "/v1/tenants", {{"Authorization", "Bearer " + host.token_of("ann")}}})
            .status == 401);
  CHECK(host.ask_api("POST", "", {{"name", "listed"}}).status == 409);
  CHECK(host.ask_api("DELETE", "/listed").status == 409);
  CHECK(fields_of(host.ask_api("GET"))["tenants"].size() == 2);
}

TEST_CASE("a slip in the settings destroys nothing, and other roots make another tenant") {
  const scratch place;
  const auto original = tenant_table(place, "ann") + "[templates.big]\n";
  write_file(place.config, original);
  hosted host{place};
  const auto token = host.token_of("ann");
  host.make_tenant("made", {{"template", "big"}});
  host.run("ann", "touch ~/own");
  const auto job = host.call("ann", "job_start", {{"command", "sleep 600"}})["job_id"];
  const auto reload_with = [&](const std::string& settings) {
    write_file(place.config, settings);
    REQUIRE(host.reload()["event"] == "reload");
  };
  fs::create_directory(place.base / "other");

  if (GENERATE(false, true)) reload_with("[host]");
  reload_with("[tenants.ann]\nroots = ['other']");
  CHECK(status_with(host, "ann", token) == 401);
  CHECK(status_with(host, "made", host.token_of("made")) == 503);
  auto newcomer = run_program(place, {"token", "create", "ann"}).out;
  newcomer.pop_back();
  const auto seen = host.post("ann", call_request(1, "shell_run", {{"command", "ls ~/own"}}),
                              {{"Authorization", "Bearer " + newcomer}});
  CHECK(tool_reply{json::parse(seen.body)}["exit_code"] == 2);

  reload_with(original);
  CHECK(status_with(host, "ann", newcomer) == 401);
  CHECK(host.call("ann", "job_status", {{"job_id", job}})["state"] == "running");
  CHECK(host.run("made", "true")["exit_code"] == 0);
  reload_with("[tenants.ann]\nroots = ['ann', 'other']");
  CHECK(host.run("ann", "ls ~/own")["exit_code"] == 0);
}

TEST_CASE("idle tenants sleep and keep their sessions, but not one with a queue") {
  const scratch place{"jobs.max_running = 1\n[host]"};
  hosted host{place};
  for (const char* name : {"first", "queueing"}) host.make_tenant(name);
  const auto session = host.begin_session("first");
  host.call("queueing", "job_start", {{"command", until_exists("go")}});
  host.call("queueing", "job_start", {{"command", "touch second"}});
  for (int each = 0; each < 140; ++each) {
    host.make_tenant(fmt::format("t{}", each));
    host.call(fmt::format("t{}", each), "job_list");
  }
  const auto is_awake = [&](const char* name) {
    return !json::parse(host.get_as_admin(std::string{"/console/state?tenant="} + name)
                            .body)["tenants"][name]["actors"]
                .empty();
  };

  REQUIRE(eventually([&] { return !is_awake("first"); }));

  CHECK(is_awake("queueing"));
  CHECK(host.post("first", call_request(1, "job_list"), {{"Mcp-Session-Id", session}}).status ==
        200);
  CHECK(is_awake("first"));
}

TEST_CASE("`bulkhead tenant` does all that the API does") {
  const scratch place{"[host]"};
  hosted host{place};
  const auto tenant = [&](std::vector<std::string> words) {
    words.insert(words.begin(), "tenant");
    words.insert(words.end(), {"--url", host.url().origin()});
    return run_program(place, words);
  };

  const auto made = json::parse(tenant({"create", "ann", "--ttl", "2h", "--json"}).out);

  CHECK(status_with(host, "ann", made["token"]) == 200);
  CHECK_THAT(tenant({"list"}).out, has(made["expires_at"].get<std::string>()));
  CHECK_THAT(tenant({"set", "ann", "--limit", "max_processes=1_234", "--ttl", "never"}).out,
             has(" 1234\n") && !has("expires_at"));
  CHECK_THAT(tenant({"show", "ann"}).out, has("usage.cpu_seconds"));
  CHECK_THAT(tenant({"set", "ann", "--limit", "max_processes=many"}).err, has("KEY=NUMBER"));
  CHECK(tenant({"delete", "ann"}).status == 0);
  CHECK_THAT(tenant({"show", "ann"}).err, has("no such tenant"));
  CHECK_THAT(run_program(place, {"token", "list"}).out, !has("admin"));
}

TEST_CASE("an operator undoes a made tenant's change by its name") {
  const scratch place{"[templates.small]"};
  hosted host{place};
  host.make_tenant("ann", {{"template", "small"}});
  host.run("ann", "echo kept > note");
  host.run("ann", "rm note");

  CHECK_THAT(run_program(place, {"changes", "--tenant", "ann"}).out, has("1 deleted"));
  CHECK(run_program(place, {"undo", "--tenant", "ann"}).status == 0);

  CHECK(host.run("ann", "cat note")["stdout"] == "kept\n");
}

TEST_CASE("a made tenant whose root is missing is in trouble until that is back") {
  const scratch place{"[templates.small]"};
  std::optional<hosted> host{std::in_place, place};
  const std::string token = host->make_tenant("ann", {{"template", "small"}})["token"];
  host.reset();
  shell(place, "mv ../state-workspaces/ann.* ..");

  host.emplace(place);

  CHECK(status_with(*host, "ann", token) == 503);
  shell(place, "mv ../ann.* ../state-workspaces");
  ::kill(host->pid(), SIGHUP);
  CHECK(eventually([&] { return status_with(*host, "ann", token) == 200; }));
}
