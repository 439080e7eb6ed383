#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/child.hpp"
#include "base/random_id.hpp"
#include "base/user.hpp"
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/server.hpp"
#include "support/standbys.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Smokes a script that stands where the server should. In it, `real` starts that server.
check_report smoke_of(const scratch& place, const std::string& script) {
  const auto path = write_script(
      place, "wrapper",
      "flags=(\"$@\"); real() { exec " BULKHEAD_PROGRAM " \"${flags[@]}\" \"$@\"; }\n" + script);
  return {place, {"smoke", "--server", path}};
}

bool has_leftovers(const fs::path& folder) {
  return std::any_of(fs::directory_iterator{folder}, {}, [](const fs::path& path) {
    return path.filename().string().starts_with("bulkhead-smoke");
  });
}

}  // namespace

TEST_CASE("smoke passes nine checks, and leaves the roots, the jobs and the queue alone") {
  const scratch place{"jobs.max_running = 1"};
  server mcp{place};
  const auto first = mcp.start(until_exists("../go"));
  const auto queued = mcp.start("touch started");
  mcp.finish();
  dismiss_standby(place);
  write_file(place.base / "go", "");
  REQUIRE(eventually([&] { return fs::exists(place.state / "jobs" / first / "exit"); }));

  const auto run = run_program(place, {"smoke"}, {}, {.env = {"TMPDIR=" + place.base.string()}});

  CHECK(run.status == 0);
  CHECK(std::count(run.out.begin(), run.out.end(), '\n') == 9);
  CHECK_THAT(run.out, !has("fail") && !has("skip"));
  CHECK(fs::is_empty(place.root));
  CHECK_FALSE(has_leftovers(place.base));
  CHECK_FALSE(has_leftovers(place.state));
  const auto jobs =
      json::parse(run_program(place, {"jobs", "list", "--all", "--json"}).out)["jobs"];
  CHECK(jobs.size() == 2);
  CHECK(jobs[0]["state"] == "queued");
  CHECK(check_report(place, {"doctor"})["calls"] == 2);
}

TEST_CASE("smoke skips what the profile lacks, and says why") {
  const scratch place{"profile = 'knowledge'"};
  const check_report smoke{place, {"smoke"}};
  CHECK(smoke.status == 0);
  CHECK(smoke.with_status("skip") == "short_command job_lifecycle");
  CHECK_THAT(smoke.reason("job_lifecycle"), has("knowledge profile has no job_start"));
}

TEST_CASE("smoke passes under the smallest limits on replies") {
  const scratch place{
      "limits = {max_concurrent = 1, mailbox = 0, max_waiters = 1, max_request_bytes = 1024}\n"
      "shell.max_output_bytes = 1\nfiles = {max_results = 1, max_bytes = 1}\n"
      "jobs = {max_running = 1, max_queued = 0}"};
  const check_report smoke{place, {"smoke"}};
  INFO(smoke.fields.dump());
  CHECK(smoke.status == 0);
}

TEST_CASE("each smoke check fails alone when its subject is broken") {
  const auto [name, script, reason] = GENERATE(table<std::string, std::string, std::string>({
      {"tools_list", R"(real > >(sed -u 's/"name":"fs_tree"/"name":"fs_twig"/'))",
       "fs_twig is listed"},
      {"short_command", R"(real < <(sed -u 's/3 + 4/3 + 5/'))", R"("stdout":"8")"},
      {"hard_maximum", R"(real < <(sed -u 's/30001/30000/'))", "was not refused"},
      {"job_lifecycle", R"(real < <(sed -u 's/7))/7)); false/'))", "did not complete"},
      {"search_budget", R"(real < <(sed -u 's/"max_results":1/"max_results":9/'))",
       "did not report"},
      {"health", R"(real > >(sed -u 's/"healthy":true/"healthy":false/'))", "not healthy"},
      {"restart",
       R"(real > >(sed -u '1{/protocolVersion\|"profile":"knowledge"/!c {"id":"bulkhead-smoke-1","error":{"message":"not initialized"}}
}'))",
       "not initialized"},
      {"clean_log", "echo 'I/O operation on closed file' >&2; real", "closed file"},
  }));
  const scratch place;
  const auto smoke = smoke_of(place, script);
  INFO(smoke.fields.dump());
  CHECK(smoke.status == 1);
  CHECK(smoke.with_status("fail") == name);
  CHECK_THAT(smoke.reason(name), has(reason));
}

TEST_CASE("smoke finds a secret in a process's arguments, and does not repeat it") {
  const auto secret = os::random_token(20);
  const scratch place{
      "roots = ['root']\nshell.secret_env.A = 'credential:a'\nshell.secret_env.B = 'env:FROM'\n"
      "service = {credentials_dir = '.', environment_file = 'env'}\n" +
      tunnel_with_key("file:a")};
  write_private(place.base / "a", secret + '\n');
  write_private(place.base / "env",
                "# Saved on Windows\r\n\r\nFROM = \"b" + os::random_token(20) + "\"\r\n");
  REQUIRE(check_report(place, {"smoke"}).with_status("fail").empty());

  const os::child careless{{.program = "sleep", .argv = {"curl --token=" + secret, "600"}}};
  const check_report smoke{place, {"smoke"}};

  CHECK(smoke.with_status("fail") == "argv_secrets");
  CHECK_THAT(smoke.fields.dump(), has("shell.secret_env.A in process") && !has(secret));
}

TEST_CASE("smoke meets the faults of a real set-up") {
  const scratch place;
  SECTION("a damaged store") {
    server{place}.start("true");
    fs::resize_file(place.state / "store/data.mdb", 100);
    const check_report smoke{place, {"smoke"}};
    CHECK_THAT(smoke.reason("health"), has("exited with status 1") && has("damaged"));
  }
  SECTION("a disk below its floor") {
    write_file(place.config, "jobs.min_free_bytes = 1_000_000_000_000_000");
    CHECK(check_report(place, {"smoke"}).with_status("fail") == "job_lifecycle");
  }
  SECTION("a deadline that commands miss") {
    write_file(place.config, "limits.client_deadline_ms = 1");
    const auto slow_start = write_script(place, "profile", "sleep 0.01");
    const check_report smoke{place, {"smoke"}, {.env = {"BASH_ENV=" + slow_start}}};
    CHECK_THAT(smoke.reason("clean_log"), has("tunnel_deadline"));
  }
  SECTION("a wrapper that prints a greeting") {
    CHECK_THAT(smoke_of(place, "echo Welcome; real").reason("tools_list"), has("Welcome"));
  }
  SECTION("a server that cannot start") {
    write_file(place.config, "shell.secret_env.A = 'file:missing'");
    const check_report smoke{place, {"smoke"}};
    CHECK(smoke.with_status("pass").empty());
    CHECK_THAT(smoke.reason("tools_list"), has("shell.secret_env.A names"));
  }
}

TEST_CASE("smoke that is interrupted leaves no process and no folder") {
  const scratch place;
  const auto stall = write_script(place, "profile", "echo $$ > pids; exec sleep 600");
  const auto nothing = os::open_file("/dev/null", O_RDWR);
  const auto smoke = start_program(place, {"smoke"},
                                   {.env = {"BASH_ENV=" + stall, "TMPDIR=" + place.base.string()}},
                                   {nothing.get(), nothing.get(), nothing.get()});
  const auto command = place.await_pids("pids").front();

  ::kill(smoke, SIGINT);

  CHECK(await_exit(smoke) == 1);
  CHECK(eventually([&] { return !is_alive(command); }));
  CHECK_FALSE(has_leftovers(place.base));
  CHECK_FALSE(has_leftovers(place.state));
}

TEST_CASE("smoke and doctor become the user, and still have the secrets of whoever started them") {
  const bool is_root = ::geteuid() == 0;
  const scratch place{std::string{is_root ? "user = 'nobody'\n" : ""} +
                      "shell.secret_env.A = 'file:a'"};
  write_private(place.base / "a", os::random_token(20));
  fs::permissions(place.base, fs::perms::all);
  const program_options installed{.program = {install_copy(place)}};

  CHECK(check_report(place, {"smoke"}, installed).with_status("fail").empty());
  CHECK(check_report(place, {"doctor"}, installed).with_status("fail").empty());
  CHECK(shell(place, "find ../state -printf '%U\n' | sort -u") ==
        std::to_string(is_root ? 65534 : ::geteuid()));
}

TEST_CASE("smoke and doctor assume no credentials where there is no service") {
  const scratch place{"shell.secret_env.A = 'credential:a'\nservice.credentials_dir = '.'"};
  write_private(place.base / "a", os::random_token(20));
  CHECK_THAT(check_report(place, {"smoke"}).reason("tools_list"), has("$CREDENTIALS_DIRECTORY"));
  CHECK_THAT(check_report(place, {"doctor"}).reason("secrets"), has("$CREDENTIALS_DIRECTORY"));
}

TEST_CASE("smoke, doctor and install see a system service as its user does") {
  // Only root can become another user. Anyone else is the service's user, and shuts themselves out.
  const bool is_root = ::geteuid() == 0;
  const scratch place{"user = '" + (is_root ? "nobody" : os::user_name()) +
                      "'\nroots = ['root']\nshell.secret_env.A = 'file:a'\n" +
                      tunnel_with_key("file:key")};
  for (const auto* name : {"a", "key"}) write_private(place.base / name, os::random_token(20));
  if (!is_root) fs::permissions(place.base / "a", fs::perms::none);
  fs::permissions(place.base, fs::perms::all);
  const program_options installed{.program = {install_copy(place)}};

  CHECK_THAT(check_report(place, {"smoke"}, installed).reason("tools_list"),
             has("Permission denied"));
  CHECK_THAT(check_report(place, {"doctor"}, installed).reason("settings"), has("cannot read"));
  CHECK_THAT(run_program(place, {"install"}, {}, installed).err, has("cannot read"));
}

TEST_CASE("smoke as root refuses a state folder that is another user's") {
  const scratch place;
  fs::create_directory(place.state);
  program_options as_root;
  if (::geteuid() == 0) {
    shell(place, "chown 65534 ../state");
  } else {
    // In a user namespace we are root, and what the real root owns has the id 65534.
    as_root = after_mounting("mount --rbind /usr/share ../state");
  }
  CHECK_THAT(run_program(place, {"smoke"}, {}, as_root).err,
             has("belongs to the user with id 65534"));
}
