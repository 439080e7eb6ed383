// Each route from one tenant to another. What Ann has is shown to be within her own reach.
#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("files are apart, by path, by link and by the shell") {
  const two_tenants place{"", "shell.secret_env.OWN = 'env:ANNS'"};
  place.write("secret", "private\n");
  hosted host{place, {.env = {"ANNS=private-key", "OPERATORS=private"}}};
  const auto secret = (place.root / "secret").string();
  REQUIRE(host.run("ann", "cp secret /tmp; cp secret ~; cat " + secret + "; echo $OWN")["stdout"] ==
          "private\n[redacted]\n");
  REQUIRE(host.run("bob", "ln -s " + secret + " link; ln -s ../root folder")["exit_code"] == 0);

  for (const auto& path : {secret, std::string{"../root/secret"}, std::string{"link"},
                           std::string{"folder/secret"}, place.config.string()}) {
    CHECK(host.call("bob", "fs_read", {{"path", path}}).error == "denied");
    CHECK(host.call("bob", "fs_write", {{"path", path}, {"text", ""}}).error == "denied");
    CHECK(host.run("bob", "cat " + path + " || ln -L " + path + " hard")["exit_code"] == 1);
  }
  CHECK(host.call("bob", "fs_search", {{"pattern", "private"}})["matches"].empty());
  CHECK(host.run("bob", "cat /tmp/secret ~/secret; ls " + place.state.string() +
                            "; env | grep private; ls ..")["stdout"] == "bob\n");
  CHECK(place.read("secret") == "private\n");
}

TEST_CASE("processes are apart: /proc, signals, and a dev server") {
  const two_tenants place;
  hosted host{place};
  http_session ann{host, "ann"};
  const auto job = ann->start(
      "echo $BULKHEAD_JOB_ID $$ $PPID > pids; exec python3 -m http.server 8000 --bind 127.0.0.1");
  REQUIRE(ann->await_output(job, "Serving")["matched"] == true);
  REQUIRE(ann->run("curl -s localhost:8000")["exit_code"] == 0);
  auto pids = place.await_pids("pids", 2);
  pids.push_back(host.pid());

  CHECK(host.run("bob", "curl -s localhost:8000")["exit_code"] == 7);
  CHECK(host.run("bob", "pgrep python; ss -Hltn")["stdout"] == "");
  for (const auto pid : pids) {
    REQUIRE(is_alive(pid));
    CHECK(host.run("bob", fmt::format("kill -KILL {}", pid))["exit_code"] == 1);
    CHECK(host.call("bob", "fs_read", {{"path", fmt::format("/proc/{}/cmdline", pid)}}).error ==
          "denied");
  }
  CHECK(ann->status(job)["state"] == "running");
}

TEST_CASE("a command cannot reach the host's own port") {
  const two_tenants place{"", "anonymous = true"};
  hosted host{place};
  const auto probe = "curl -s " + host.url().origin() + "/healthz";
  REQUIRE(shell(place, probe) == "ok");
  CHECK(host.run("bob", probe)["exit_code"] == 7);
}

TEST_CASE("another tenant's job, task, key and session are not found") {
  const two_tenants place;
  hosted host{place};
  http_session ann{host, "ann"};
  http_session bob{host, "bob"};
  const json start{{"interactive", true}, {"idempotency_key", "k"}};
  const auto job = ann->start("cat", start);
  const std::string unknown = "job_" + std::string(20, '0');

  for (const auto* tool : {"job_status", "job_output", "job_input", "job_cancel"}) {
    auto text = bob->call(tool, {{"job_id", job}}).text;
    CHECK_THAT(text, has("not_found"));
    CHECK(text.replace(text.find(job), job.size(), unknown) ==
          bob->call(tool, {{"job_id", unknown}}).text);
  }
  for (const auto* method : {"tasks/get", "tasks/result", "tasks/cancel"})
    CHECK(bob->ask(method, {{"taskId", job}})["error"]["code"] == -32602);
  CHECK(bob->ask("tasks/list")["result"]["tasks"].empty());
  CHECK(bob->call("job_list")["jobs"].empty());
  CHECK(bob->call("runtime_status")["actors"]["live"] == 6);
  CHECK(bob->start("cat", start) != job);
  CHECK(host.post("bob", request(1, "ping"), {{"Mcp-Session-Id", host.begin_session("ann")}})
            .status == 404);
  CHECK(ann->status(job)["state"] == "running");
}

TEST_CASE("settings that would let tenants meet stop start-up") {
  const auto [ann, bob, complaint] = GENERATE(table<std::string, std::string, std::string>(
      {{"roots = ['root']", "roots = ['root']", "overlaps"},
       {"roots = ['root']", "roots = ['root/sub']", "overlaps"},
       {"roots = ['root/sub']", "roots = ['bob', 'alias']", "overlaps"},
       {"roots = ['root']", "roots = ['root/link']", "overlaps"},
       {"roots = ['root']", "roots = ['bob']\nread_roots = ['root/sub']", "overlaps"},
       {"roots = ['root/sub']", "roots = ['bob']\nread_roots = ['root']", "overlaps"},
       {"roots = ['root']", "roots = ['bob']\nshell.secret_env.A = 'file:root/key'",
        "the host itself"},
       {"roots = ['root']",
        "roots = ['bob']\n[host.oauth]\nissuer = 'https://a'\njwks = 'root/key'",
        "the host itself"},
       {"roots = ['root']", "roots = ['/usr/share']", "system folder"},
       {"roots = ['root']", "roots = ['root/missing']", "overlaps"},
       {"roots = ['root', 'missing']", "roots = ['alias/sub']", "overlaps"},
       {"roots = ['root']", "network = true", "must name a folder"},
       {"roots = ['root']", "roots = ['bob']\nsandbox.enabled = false", "tenants.bob.sandbox"},
       {"roots = ['root']\nanonymous = true",
        "roots = ['bob']\n[host]\nbehind_proxy = true\npublic_url = 'https://a'",
        "tenants.ann.anonymous"},
       {"roots = ['root']", "roots = ['bob']\n[host]\nlisten = '0.0.0.0:8765'", "behind_proxy"},
       {"roots = ['root']", "roots = ['bob']\n[host]\nlisten = '8765'", "host.listen"},
       {"roots = ['root']", "roots = ['bob']\n[tenants.'a b']", "cannot be a tenant"},
       {"roots = ['root']",
        "roots = ['bob']\n[host.oauth]\nissuer = 'https://a'\njwks = 'http://a/keys'", "https URL"},
       {"roots = ['root']",
        "roots = ['bob']\n[host.oauth]\nissuer = 'https://a'\njwks = 'k'\nalgorithms = ['HS256']",
        "algorithms"}}));
  const scratch place{"[tenants.ann]\n" + ann + "\n[tenants.bob]\n" + bob};
  for (const auto* folder : {"bob", "root/sub"}) fs::create_directories(place.base / folder);
  fs::create_directory_symlink("root", place.base / "alias");
  fs::create_directory_symlink("../bob", place.root / "link");
  write_private(place.root / "key", "a-secret");
  const auto refused = run_program(place, {"host"});
  CAPTURE(ann, bob);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has(complaint));
}

TEST_CASE("the host refuses to stay root") {
  const two_tenants place;
  const auto refused =
      run_program(place, {"host"}, {}, {.program = {"unshare", "-Ur", BULKHEAD_PROGRAM}});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has("refuses to stay root"));
  CHECK_FALSE(fs::exists(place.state));
}

TEST_CASE("a tenant cannot ask to leave the sandbox, and makes no namespace of its own") {
  const two_tenants place;
  hosted host{place};
  const auto asked =
      host.call("bob", "shell_run", {{"command", "touch ran"}, {"unsandboxed", true}});
  CHECK(asked.error == "denied");
  CHECK_THAT(asked.text, !has("bulkhead allow"));
  CHECK(host.run("bob", "unshare -U true")["exit_code"] == 1);
  CHECK(host.run("bob", "touch .mcp.json")["blocked"].size() == 1);
}
