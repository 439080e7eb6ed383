// Reloading, draining, and the operator's commands.
#include <fmt/core.h>

#include <csignal>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const json slow{{"command", "touch began;" + until_exists("go") + "; echo whole"}};

}  // namespace

TEST_CASE("a reload changes tenants and limits, and costs no session, call or job") {
  const two_tenants place;
  hosted host{place};
  http_session ann{host, "ann"};
  const auto job = ann->start(until_exists("go"));
  const int kept = ann->begin("shell_run", slow);
  const int cancelled =
      ann->begin("shell_run", {{"command", "echo $BULKHEAD_JOB_ID $$ > pids; sleep 600"}});
  const auto shell = place.await_pids("pids").front();
  REQUIRE(eventually([&] { return place.has_file("began"); }));
  write_file(place.config, "[tenants.ann]\nroots = ['root']\nlimits.mailbox = 7\n" +
                               tenant_table(place, "carol"));

  REQUIRE(host.reload()["event"] == "reload");

  CHECK(ann->call("runtime_status")["limits"]["mailbox"] == 7);
  CHECK(host.run("carol", "true")["exit_code"] == 0);
  CHECK(host.post("bob", request(1, "ping")).status == 401);
  REQUIRE(is_alive(shell));
  ann->cancel(cancelled);
  CHECK(eventually([&] { return !is_alive(shell); }));
  place.touch("go");
  CHECK(ann->await(kept)["stdout"] == "whole\n");
  CHECK(ann->await_end(job)["state"] == "completed");
  CHECK(eventually([&] {
    return json::parse(host.get_as_admin("/console/state").body)["actors"]["tenant"] == 2;
  }));
  ::kill(host.pid(), SIGTERM);
  CHECK(host.await_exit() == 0);
}

TEST_CASE("a tenant that is removed has its calls stopped, and finds its jobs if it comes back") {
  const two_tenants place;
  hosted host{place};
  http_session ann{host, "ann"};
  const auto job = ann->start("sleep 600");
  const int id = ann->begin("shell_run", slow);
  REQUIRE(eventually([&] { return place.has_file("began"); }));
  write_file(place.config, tenant_table(place, "bob"));
  host.reload();
  CHECK(ann->await(id).error == "tool_timeout");

  place.configure("");
  host.reload();
  CHECK(host.call("ann", "job_status", {{"job_id", job}})["state"] == "running");
}

TEST_CASE("bad settings at a reload leave the old ones") {
  const two_tenants place{"limits.mailbox = 5"};
  hosted host{place};
  host.token_of("ann");
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"[tenants.ann", "not valid TOML"},
           {"", "has no tenant"},
           {"[[tenants]]", "[tenants.NAME]"},
           {"[tenants.ann]\nroots = ['root']\n[tenants.bob]\nroots = ['root']", "overlaps"}}) {
    write_file(place.config, text);
    CHECK_THAT(host.reload().value("cause", ""), has(cause));
    CHECK(host.call("ann", "runtime_status")["limits"]["mailbox"] == 5);
  }
}

TEST_CASE("SIGTERM lets open calls finish, takes no new ones, and leaves the jobs") {
  const bool is_patient = GENERATE(true, false);
  const two_tenants place{is_patient ? "" : "host.drain_ms = 50"};
  hosted host{place};
  http_session ann{host, "ann"};
  ann->start("echo $BULKHEAD_JOB_ID $$ > pids; sleep 600");
  const auto job = place.await_pids("pids").front();
  const int id = ann->begin("shell_run", slow);
  REQUIRE(eventually([&] { return place.has_file("began"); }));

  ::kill(host.pid(), SIGTERM);

  if (is_patient) {
    CHECK(eventually([&] { return host.send({"GET", "/readyz"}).status == 503; }));
    CHECK(host.send({"GET", "/healthz"}).status == 200);
    CHECK(host.post("bob", call_request(1, "fs_tree")).status == 503);
    place.touch("go");
  }
  CHECK_THAT(ann->await(id).text, has(is_patient ? "whole" : "shut down"));
  CHECK(host.await_exit() == 0);
  CHECK(is_alive(job));
}

TEST_CASE("smoke and doctor cover the host") {
  const two_tenants place{"\xEF\xBB\xBF[host]\r\nlisten = 'LOCALHOST:0'\r\n",
                          "limits.max_calls_per_second = 1", "profile = 'knowledge'"};
  const check_report smoke{place, {"smoke"}};
  INFO(smoke.fields);
  CHECK(smoke.with_status("pass") == "host_ready host_tenants host_access host_admin host_signals");
  CHECK_THAT(check_report(place, {"doctor"}).reason("tokens"), has("ann, bob"));

  std::optional<hosted> host{place};
  for (const auto* tenant : {"ann", "bob"}) host->token_of(tenant);
  place.configure("host.listen = '" + host->url().authority.text() + "'");
  CHECK_THAT(check_report(place, {"doctor"}).with_status("pass"), has("tenants tokens listener"));
  CHECK_THAT(run_program(place, {"host"}).err, has("Address already in use"));
  host.reset();
  CHECK(check_report(place, {"doctor"}).with_status("warn") == "listener");

  run_program(place, {"token", "create", "gone"});
  CHECK_THAT(check_report(place, {"doctor"}).reason("tokens"), has("tenants.gone"));

  CHECK(check_report(place, {"smoke"}, without_namespaces()).with_status("fail") == "host_tenants");
  CHECK_THAT(check_report(place, {"doctor"}, without_namespaces()).reason("tenants"),
             has("only namespaces keep tenants apart") && has("user.max_user_namespaces"));
}

TEST_CASE("install writes the host's unit and nginx's file, and takes them away again") {
  const std::string proxied =
      "[host]\nbehind_proxy = true\npublic_url = 'https://mcp.example:8443'\n"
      "nginx = {certificate = 'a \"b\".pem', certificate_key = 'key.pem'}";
  const two_tenants place{proxied};
  write_script(place, "systemctl", R"(echo "$*" >> ~/root/asked)");
  const auto install = [&] { return run_program(place, {"install"}, {}, with_scripts(place)); };
  const auto unit = place.base / ".config/systemd/user/bulkhead-host.service";
  const auto proxy = place.base / ".config/nginx/conf.d/bulkhead.conf";

  REQUIRE(install().status == 0);

  CHECK_THAT(place.read("asked"), has("restart bulkhead-host.service"));
  CHECK_THAT(read_file(unit), has("KillMode=process") && has("host") && has("TimeoutStopSec=50"));
  CHECK(shell(place, "XDG_RUNTIME_DIR=$PWD systemd-analyze --user verify --man=no " + unit.string())
            .empty());
  CHECK_THAT(read_file(proxy), has("listen 8443 ssl;") && has(R"(a \"b\".pem";)"));
  write_file(place.config, "");
  REQUIRE(install().status == 0);
  CHECK_FALSE(fs::exists(unit));
  CHECK_FALSE(fs::exists(proxy));
}
