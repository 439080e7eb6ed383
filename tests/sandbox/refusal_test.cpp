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

program_options with_only(const scratch& place, std::initializer_list<const char*> programs) {
  fs::create_directory(place.base / "bin");
  for (const auto* name : programs)
    fs::create_symlink(fs::path{"/usr/bin"} / name, place.base / "bin" / name);
  return {.env = {"PATH=" + (place.base / "bin").string()}};
}

}  // namespace

TEST_CASE("without bubblewrap") {
  const scratch place;
  check_nothing_runs(place, with_only(place, {"bash"}), "apt install bubblewrap");
}

TEST_CASE("with a bubblewrap that is too old, or does nothing") {
  const scratch place;
  const auto [script, remedy] = GENERATE(table<std::string, std::string>(
      {{R"([[ $* != *--disable-userns* ]] && exec /usr/bin/bwrap "$@"; echo 'bwrap: Unknown option --disable-userns' >&2; exit 1)",
        "0.8 or later"},
       {"exit 0", "it gave no reason"}}));
  write_script(place, "bwrap", script);
  check_nothing_runs(place, with_scripts(place), remedy);
}

TEST_CASE("with a bubblewrap that hangs") {
  const scratch place;
  write_script(place, "bwrap", "sleep 600");
  CHECK_THAT(check_report(place, {"doctor"}, with_scripts(place)).reason("sandbox"),
             has("it hung"));
}

TEST_CASE("with user namespaces turned off") {
  const scratch place;
  check_nothing_runs(place, after_mounting("echo 0 > /proc/sys/user/max_user_namespaces"),
                     "user.max_user_namespaces");
}

TEST_CASE("under Ubuntu's restriction on user namespaces") {
  const scratch place;
  // Its sysctl, and what bubblewrap says there.
  write_script(place, "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1");
  auto options = after_mounting(
      "mkdir -p ../kernel/random; cat /proc/sys/kernel/random/boot_id > ../kernel/random/boot_id;"
      "echo 1 > ../kernel/apparmor_restrict_unprivileged_userns; mount --bind ../kernel "
      "/proc/sys/kernel");
  options.env = with_scripts(place).env;
  check_nothing_runs(place, options, "AppArmor");
}

TEST_CASE("with a network asked for that cannot be had") {
  const scratch place{"sandbox.network = true"};
  SECTION("no slirp4netns") {
    check_nothing_runs(place, with_only(place, {"bash", "bwrap"}), "apt install slirp4netns");
  }
  SECTION("no device") {
    check_nothing_runs(place, after_mounting("mount -t tmpfs none /dev/net"), "/dev/net/tun");
  }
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
      {{"roots = ['~']", "server's own"},
       {"roots = ['/']", "server's own"},
       {"roots = ['state/jobs']", "server's own"},
       {"shell.secret_env.A = 'file:root/key'", "root/key"},
       {"sandbox.read_roots = ['~']", "server's own"},
       {"sandbox.read_roots = ['/proc/self']", "server's own"},
       {"sandbox.read_roots = ['root/key']", "inside a root"},
       {"sandbox.read_roots = ['root/link']", "link that sandboxed commands can change"},
       {"sandbox.read_roots = ['missing']", "No such file"},
       {"sandbox.read_roots = '/usr'", "must be a list"},
       {"sandbox.network = 'true'", "true or false"},
       {"sandbox.Network = true", "letter case"},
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

TEST_CASE("the settings file can turn it on, and the operator's commands work with it") {
  const scratch place{"\xEF\xBB\xBF[sandbox]\r\n\r\nenabled = true\r\n"};
  const auto bulkhead = [&](const std::string& words) {
    return shell(place, fmt::format("{} {} --config ../config.toml --state-dir ../state",
                                    BULKHEAD_PROGRAM, words));
  };
  CHECK_THAT(bulkhead("call shell_run command='echo $HOME'"), has("/home/sandbox"));
  bulkhead("call job_start command=true name=confined");
  CHECK_THAT(bulkhead("jobs list"), has("confined"));
  CHECK_THAT(bulkhead("doctor"), has("pass  sandbox"));
  CHECK(check_report{place, {"smoke"}}.with_status("fail").empty());
  CHECK_THAT(run_program(place, {"client-config", "codex"}).out, has("--sandbox"));
}

TEST_CASE("doctor notices a sandbox that is described and not turned on") {
  const scratch place{"[sandbox]\nnetwork = false"};
  CHECK_THAT(shell(place, BULKHEAD_PROGRAM " doctor --config ../config.toml --state-dir ../state"),
             has("lacks `enabled = true`"));
}
