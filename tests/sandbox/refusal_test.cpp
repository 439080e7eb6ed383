// A sandbox that cannot be made as it was asked for runs nothing.
#include <fmt/core.h>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

void check_nothing_runs(const scratch& place, const program_options& options,
                        const std::string& remedy) {
  server mcp{place, options};
  const auto reply = mcp.run("touch ran");
  const auto job = mcp.await_end(mcp.start("touch ran"));
  const check_report doctor{place, {"doctor"}, options};

  CHECK(reply.error == "spawn_failed");
  CHECK_THAT(reply.text, has("nothing runs") && has(remedy));
  CHECK(job["state"] == "failed");
  CHECK_THAT(job.string("reason"), has(remedy));
  CHECK_FALSE(place.has_file("ran"));
  CHECK(doctor.status == 1);
  CHECK_THAT(doctor.reason("sandbox"), has(remedy));
  CHECK(mcp.call("fs_tree").error.empty());
}

}  // namespace

TEST_CASE("with neither namespaces nor Landlock", "[namespaces]") {
  const scratch place;
  refuse_landlock();
  SECTION("as user namespaces are off") {
    check_nothing_runs(place, without_namespaces(), "user.max_user_namespaces");
  }
  SECTION("as in a container") {
    check_nothing_runs(
        place, after_mounting("mount -t tmpfs none /proc/fs; exec unshare -Ur \"$0\" \"$@\""),
        "nothing masked");
  }
}

TEST_CASE("under Ubuntu's restriction, Landlock stands in and doctor says why", "[namespaces]") {
  const scratch place;
  const auto options = after_mounting(
      "mkdir -p ../kernel/random; cat /proc/sys/kernel/random/boot_id > ../kernel/random/boot_id;"
      "echo 1 > ../kernel/apparmor_restrict_unprivileged_userns; mount --bind ../kernel "
      "/proc/sys/kernel");
  CHECK_THAT(check_report(place, {"doctor"}, options).reason("sandbox"),
             has("landlock") && has("AppArmor"));
}

TEST_CASE("a root that has gone is named") {
  const scratch place{"roots = ['root', 'brief']"};
  fs::create_directory(place.base / "brief");
  server mcp{place};
  REQUIRE(mcp.run("true")["exit_code"] == 0);
  fs::remove(place.base / "brief");
  CHECK_THAT(mcp.run("true").text, has("spawn_failed") && has("brief") && has("Put back"));
}

TEST_CASE("settings that would open the sandbox, or that it cannot honour, stop start-up") {
  const auto [text, complaint] = GENERATE(table<std::string, std::string>(
      {{"roots = ['/']", "--no-sandbox"},
       {"roots = ['state/jobs']", "server's own"},
       {"sandbox.devices = ['/etc/*']", "paths in /dev"},
       {"sandbox.read_roots = ['/proc/self']", "server's own"},
       {"sandbox.read_roots = ['root/key']", "inside a root"},
       {"sandbox.read_roots = ['root/link']", "link that sandboxed commands can change"},
       {"sandbox.read_roots = ['missing']", "No such file"},
       {"sandbox.read_roots = '/usr'", "must be a list"},
       {"sandbox.network = 'true'", "true or false"},
       {"sandbox.Network = true", "letter case"},
       {"sandbox.hosts = ['https://example.org/a']", "is a URL"},
       {"sandbox.hosts = ['localhost']", "needs the port"},
       {"sandbox.credentials.T = { secret = 'file:root/key' }", "must name the hosts"},
       {"sandbox.credentials.T = { hosts = ['example.org'] }", "is required"},
       {"sandbox.credentials.T = { secret = 'file:missing', hosts = ['a.example'] }", "missing"},
       {"sandbox = true", "must be a table"},
       {"limits.max_memory_bytes = '2G'", "whole number"}}));
  const scratch place{text};
  write_private(place.root / "key", "a-secret");
  fs::create_directory_symlink("/usr/share", place.root / "link");
  fs::create_directories(place.state / "jobs");
  const auto refused = run_program(place, {"serve"});
  CAPTURE(text);
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has(complaint));
}

TEST_CASE("it is on unless a flag or the settings turn it off") {
  const auto [text, flag, is_on] = GENERATE(table<std::string, std::string, bool>(
      {{"", "", true},
       {"[sandbox]\nnetwork = false", "", true},
       {"", "--no-sandbox", false},
       {"\xEF\xBB\xBF[sandbox]\r\n\r\nenabled = false\r\n", "", false},
       {"sandbox.enabled = false", "--sandbox", true}}));
  const scratch place{text};
  CAPTURE(text, flag);
  const program_options options{.flags =
                                    flag.empty() ? std::vector<std::string>{} : std::vector{flag}};
  CHECK(server{place, options}.run("cat ../config.toml")["exit_code"] == (is_on ? 1 : 0));
  CHECK(run_program(place, {"call", "runtime_status"}, "", options)
            .out.find(is_on ? "sandbox: on" : "sandbox: off") != std::string::npos);
  CHECK_THAT(run_program(place, {"client-config", "codex"}, "", options).out, has(flag));
}

TEST_CASE("the operator's commands work with it") {
  const scratch place;
  run_program(place, {"call", "job_start", "command=true", "name=confined"});
  CHECK_THAT(run_program(place, {"jobs", "list"}).out, has("confined"));
  CHECK(check_report{place, {"doctor"}}.with_status("fail").empty());
  CHECK(check_report{place, {"smoke"}}.with_status("fail").empty());
}

TEST_CASE("a secret's file inside a root is hidden") {
  const scratch place{"shell.secret_env.A = 'file:root/keys/a'"};
  write_private(place.root / "keys/a", "a-secret");
  server mcp{place};
  CHECK(mcp.run("base64 keys/a || mv keys moved || ln keys/a b || rm keys/a")["exit_code"] == 1);
  CHECK(mcp.run("echo fine > keys/b; cat keys/b")["stdout"] == "fine\n");
}
