#include <unistd.h>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a bad setting stops start-up and is named") {
  const auto [settings, message] = GENERATE(table<std::string, std::string>({
      {"\n[limits]\nmax_concurent = 2", "config.toml:3: limits.max_concurent is not a setting"},
      {"[Limits]\nmailbox = 2",
       "Limits is not a setting here. Check its spelling, its letter case"},
      {"files.default_results = 10000", "files.default_results is above max_results (5000)"},
      {"limits.max_concurrent = 0", "limits.max_concurrent must be a whole number from 1"},
      {"limits.mailbox = '8'", "limits.mailbox must be a whole number"},
      {"limits.mailbox = true", "limits.mailbox must be a whole number"},
      {"limits = 4", "limits must be a table"},
      {"jobs.retention_days = -1", "jobs.retention_days must be"},
      {"shell.default_timeout_ms = 40000", "shell.default_timeout_ms is above"},
      {"shell.pass_env = 'A'", "shell.pass_env must be a list"},
      {"profile = 'root'", "profile must be"},
      {"roots = ['missing']", "roots: cannot use"},
      {"user = 'no-such-user'", "user: there is no user"},
      {"runners.a.kind = 'pbs'", "runners.a.kind "},
      {"runners.local.kind = 'pbs'", "runners.local cannot be a runner"},
      {"tenants.ann = {roots = ['.'], runners = ['a']}", "which is not in [runners]"},
      {"[shell", "config.toml:1: not valid TOML"},
      {"shell.secret_env.A = 'env:UNSET'", "shell.secret_env.A needs $UNSET"},
      {"shell.secret_env.A = 'file:missing'", "No such file"},
      {"shell.secret_env.A = 'file:config.toml'", "chmod 600"},
      {"shell.secret_env.A = 'hunter2'", "must be file:PATH"},
  }));
  const scratch place{settings};
  fs::permissions(place.config, fs::perms::others_read, fs::perm_options::add);

  const auto refused = run_program(place, {"serve"});

  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has(message) && !has("hunter2"));
  CHECK(refused.out.empty());
  CHECK_FALSE(fs::exists(place.state));
}

TEST_CASE("settings saved on Windows mean the same") {
  const scratch place{"\xEF\xBB\xBFprofile = 'Knowledge'\r\n\r\n[limits]\r\nmailbox = 3\r\n"};
  server mcp{place};
  const auto status = mcp.call("runtime_status");
  CHECK(status["profile"] == "knowledge");
  CHECK(status["limits"]["mailbox"] == 3);
}

TEST_CASE("a root in the settings is relative to their file, and a flag beats it") {
  const scratch place{"roots = ['notes']"};
  fs::create_directory(place.base / "notes");
  CHECK(server{place}.run("pwd")["stdout"] == (place.base / "notes").string() + '\n');
  CHECK(server{place, {.flags = {"--root", "."}}}.run("pwd")["stdout"] ==
        place.root.string() + '\n');
}

TEST_CASE("the state folder is private") {
  const scratch place;
  SECTION("made by the server") {}
  SECTION("made empty by the user") {
    fs::create_directory(place.state);
  }
  server{place}.start("true");
  CHECK(fs::status(place.state).permissions() == fs::perms::owner_all);
}

TEST_CASE("commands inherit the environment less its secrets") {
  const scratch place{"shell.pass_env = ['NPM_*']"};
  server mcp{
      place,
      {.env = {"API_KEY=hidden", "gh_token=hidden", "MY_SECRET=hidden", "DB_PASSWORD=hidden",
               "CREDENTIALS=hidden", "GIT_CONFIG_KEY_0=a.b", "NPM_TOKEN=passed", "PLAIN=kept"}}};
  const auto job = mcp.start("env; cat /proc/$PPID/environ", {{"wait_ms", 30'000}});
  for (const auto& seen :
       {mcp.run("env; cat /proc/$PPID/environ").string("stdout"), mcp.output(job)}) {
    CHECK_THAT(seen, has("PLAIN=kept") && has("NPM_TOKEN=passed") && has("GIT_CONFIG_KEY_0=a.b"));
    CHECK_THAT(seen, !has("hidden"));
  }
}

TEST_CASE("a secret reaches commands by reference, and stays nowhere in the state folder") {
  const scratch place{"[shell.secret_env]\nA = 'file:a.key'\nB = 'env:SOURCE'\nC = 'credential:c'"};
  write_file(place.base / "a.key", "\xEF\xBB\xBFhidden-a\r\n");
  fs::permissions(place.base / "a.key", fs::perms::owner_read);
  write_file(place.base / "credentials/c", "hidden-c");
  server mcp{place,
             {.env = {"SOURCE=hidden-b",
                      "CREDENTIALS_DIRECTORY=" + (place.base / "credentials").string()}}};

  mcp.start("echo $A $B $C $SOURCE > seen", {{"wait_ms", 30'000}});
  mcp.finish();

  CHECK(place.read("seen") == "hidden-a hidden-b hidden-c\n");
  for (const auto& file : fs::recursive_directory_iterator{place.state}) {
    INFO(file.path().string());
    if (file.is_regular_file()) CHECK(read_file(file).find("hidden-") == std::string::npos);
  }
}

TEST_CASE("an unprivileged command cannot read the server's environment") {
  const bool is_root = ::geteuid() == 0;
  const scratch place{is_root ? "user = 'nobody'" : ""};
  fs::permissions(place.base, fs::perms::all);
  server mcp{place, {.env = {"API_KEY=hidden"}, .program = {install_copy(place)}}};

  const auto reply = mcp.run("id -u; cat /proc/" + std::to_string(mcp.pid()) + "/environ");

  CHECK(reply["stdout"] == std::to_string(is_root ? 65534 : ::geteuid()) + '\n');
  CHECK_THAT(reply.string("stderr"), has("Permission denied"));
}

TEST_CASE("only its exact name lets a pager or an editor through") {
  const scratch place{"[shell]\npass_env = ['PAGER', '*']"};
  server mcp{place, {.env = {"PAGER=mine", "EDITOR=vi"}}};
  CHECK(mcp.run("echo $PAGER $EDITOR")["stdout"] == "mine true\n");
}
