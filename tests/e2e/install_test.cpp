#include <fmt/core.h>

#include <chrono>
#include <ctime>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string tunnel_id = "tunnel_" + std::string(32, '0');

/// A home folder with tunnel-client and systemctl stood in for by scripts.
struct machine : scratch {
  const fs::path unit = base / ".config/systemd/user/bulkhead-tunnel.service";
  const fs::path profile = base / ".config/tunnel-client/bulkhead.yaml";

  explicit machine(const std::string& more_settings = {}) {
    configure(more_settings);
    write_private(base / "key", "hidden-key\n");
    set_client_version("0.0.15+abc (git sha: abc)");
    write_script(*this, "systemctl",
                 R"sh(cd ~/root; echo "$*" >> asked; [[ ! -e fail-$2 ]] || exit 1
      case $2 in
        restart) date '+%a %F %T %Z' > started ;;
        show) echo UnitFileState=enabled; echo ActiveState=$(cat down 2>/dev/null || echo active)
              echo "ExecMainStartTimestamp=$(cat started)" ;;
      esac)sh");
  }

  void configure(const std::string& top, const std::string& tunnel = "api_key = 'file:key'") const {
    write_file(config, fmt::format("roots = ['root']\n{}\n[tunnel]\ntunnel_id = '{}'\n{}\n", top,
                                   tunnel_id, tunnel));
  }

  void set_client_version(const std::string& version) const {
    write_script(*this, "tunnel-client", "echo '" + version + "'");
  }

  program_output install(std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), "install");
    fs::remove(root / "asked");
    return run_program(*this, flags, {}, with_scripts(*this));
  }
};

}  // namespace

TEST_CASE("install writes the unit and the profile, and then has nothing to do") {
  const machine host;
  REQUIRE(host.install({"--check"}).status == 1);
  REQUIRE_FALSE(fs::exists(host.base / ".config"));

  REQUIRE(host.install().status == 0);

  CHECK(host.read("asked") ==
        "--user daemon-reload\n--user enable bulkhead-tunnel.service\n"
        "--user restart bulkhead-tunnel.service\n");
  CHECK_THAT(read_file(host.unit),
             has("\nKillMode=process\n") && !has("hidden-key") && !has("User=") &&
                 has("LoadCredential=bulkhead-tunnel-key:" + (host.base / "key").string()));
  CHECK_THAT(read_file(host.profile),
             has("tunnel-client 0.0.15") && has(tunnel_id) && has("api_key: \"file:/run/") &&
                 has("  max_inflight_requests: 1\n") && has("  max_concurrent_requests: 4\n") &&
                 has("  stdio_send_initialized_notification: true\n") && !has("hidden-key"));

  const auto written_at = fs::last_write_time(host.unit);
  CHECK_THAT(host.install().out, has("unchanged") && !has("updated"));
  CHECK(fs::last_write_time(host.unit) == written_at);
  CHECK_THAT(host.read("asked"), has(" start ") && !has("restart"));
  CHECK(host.install({"--check"}).status == 0);
  CHECK_THAT(host.read("asked"), !has("start") && !has("reload"));
}

TEST_CASE("the operator is told of the sandbox, until the settings say whether they want it") {
  CHECK_THAT(machine{}.install().out, has("If it administers this machine"));
  CHECK_THAT(machine{"sandbox.enabled = false"}.install().out, !has("administers"));
}

TEST_CASE("the knowledge profile lets the tunnel carry more") {
  const machine host{"profile = 'knowledge'"};
  host.install();
  CHECK_THAT(read_file(host.profile),
             has("max_inflight_requests: 4\n") && has("max_concurrent_requests: 8\n"));
}

TEST_CASE("install --check shows drift, and install mends it") {
  const machine host;
  host.install();
  const auto right = read_file(host.profile);
  std::string shown;
  SECTION("an edit") {
    shell(host, "sed -i 's/requests: 1/requests: 20/' " + host.profile.string());
    shown = "-  max_inflight_requests: 20\n+  max_inflight_requests: 1\n";
  }
  SECTION("a file that is gone") {
    fs::remove(host.profile);
    shown = "+config_version: 1";
  }
  SECTION("a mode") {
    fs::permissions(host.profile, fs::perms{0666});
    shown = "old mode 0666";
  }
  SECTION("a pasted key") {
    shell(host, "sed -i 's/api_key:.*/api_key: hidden-key/' " + host.profile.string());
    shown = "-  api_key: [hidden]\n";
  }
  const auto drifted = read_file(host.profile);

  const auto checked = host.install({"--check"});
  CHECK(checked.status == 1);
  CHECK_THAT(checked.out, has(shown));
  CHECK(read_file(host.profile) == drifted);

  CHECK(host.install().status == 0);
  CHECK_THAT(host.read("asked"), has("restart"));
  CHECK(read_file(host.profile) == right);
  if (drifted != right) CHECK(read_file(host.profile.string() + ".bak") == drifted);
  CHECK(host.install({"--check"}).status == 0);
}

TEST_CASE("install restarts a service that has not read its settings or secrets, at any try") {
  const machine host;
  host.install();
  const auto changed = GENERATE("config.toml", "key");
  const auto started = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  // systemctl gives times to the second, and files get theirs from the same coarse clock as this.
  REQUIRE(eventually([&] { return std::time(nullptr) > started; }));
  shell(host, std::string{"echo >> ../"} + changed);
  host.touch("fail-enable");
  REQUIRE(host.install().status == 1);
  fs::remove(host.root / "fail-enable");

  const auto checked = host.install({"--check"});
  CHECK(checked.status == 1);
  CHECK_THAT(checked.out, has(std::string{changed} + " has changed"));
  CHECK(host.install().status == 0);
  CHECK_THAT(host.read("asked"), has("restart"));
  CHECK(host.install({"--check"}).status == 0);
}

TEST_CASE("the service's variables reach neither install nor the programs that it runs") {
  const machine host{"service.environment_file = 'env'"};
  write_private(host.base / "env", "PATH=/nowhere\n");
  CHECK(host.install().status == 0);
}

TEST_CASE("the settings file is the same one through a link") {
  const machine host;
  host.install();
  fs::create_directory_symlink(host.base, host.root / "link");
  CHECK_NOTHROW(shell(host, "PATH=~/bin:$PATH " BULKHEAD_PROGRAM
                            " install --check --config link/config.toml --state-dir ../state"));
}

TEST_CASE("another version of tunnel-client fails the check, and is not started") {
  const machine host;
  host.install();
  const std::string version = GENERATE("0.0.21", "0.0.150", "0.0.15-rc1");
  host.set_client_version(version);

  const auto checked = host.install({"--check", "--json"});
  CHECK(checked.status == 1);
  CHECK_THAT(json::parse(checked.out)["problems"].dump(), has("pinned to 0.0.15") && has(version));
  CHECK(host.install().status == 1);
  CHECK_FALSE(host.has_file("asked"));
}

TEST_CASE("install reports a service that is down, and a systemctl that fails") {
  const machine host;
  host.touch("fail-restart");
  const auto failed = host.install();
  CHECK(failed.status == 1);
  CHECK_THAT(failed.err, has("`systemctl --user restart bulkhead-tunnel.service` failed"));
  host.write("down", "inactive");
  const auto checked = host.install({"--check"});
  CHECK(checked.status == 1);
  CHECK_THAT(checked.out, has("inactive"));
}

TEST_CASE("install removes what the settings no longer call for, and nothing else") {
  const machine host;
  host.install();
  const auto neighbour = host.unit.parent_path() / "other-tunnel.service";
  write_file(neighbour, "[Service]\n");
  write_file(host.config, "");

  CHECK(host.install({"--check"}).status == 1);
  CHECK(host.install().status == 0);

  CHECK_THAT(host.read("asked"), has("--user disable --now bulkhead-tunnel.service"));
  CHECK_FALSE(fs::exists(host.unit));
  CHECK_FALSE(fs::exists(host.profile));
  CHECK(fs::exists(neighbour));
  CHECK_THAT(host.install({"--check"}).out, has("Nothing to install"));
}

TEST_CASE("install does not take over the service of another settings file") {
  const machine host;
  host.install();
  shell(host, "sed -i '1s/config.toml/other.toml/' " + host.unit.string());
  CHECK_THAT(host.install().err, has("belongs to another settings file"));
  CHECK_THAT(read_file(host.unit), has("other.toml"));
}

TEST_CASE("systemd accepts both kinds of unit, with awkward paths") {
  const std::string scope = GENERATE("user", "system");
  const machine host;
  const auto odd = host.base / "a b%n $HOME";
  fs::create_directory(odd);
  fs::copy(host.base / "bin/tunnel-client", odd);
  host.configure(
      "user = 'daemon'\nshell.secret_env = {A = 'credential:db', B = 'env:B'}\n"
      "service = {scope = '" +
          scope +
          "', credentials_dir = './root/../a b%n $HOME', environment_file = 'a b%n $HOME/env'}",
      "api_key = 'credential:key'\nclient = 'a b%n $HOME/tunnel-client'");

  const auto run =
      run_program(host, {"install", "--prefix", odd / "image"}, {},
                  {.env = {with_scripts(host).env.front(), "XDG_CONFIG_HOME=" + odd.string()}});

  REQUIRE(run.status == 0);
  CHECK_FALSE(host.has_file("asked"));
  CHECK_FALSE(fs::exists(odd / "systemd"));
  const auto verify = "XDG_RUNTIME_DIR=$HOME systemd-analyze verify --man=no --" + scope;
  // It takes the name from the path, and would read a specifier in it.
  shell(host, "find ../a*/image -name '*.service' -exec cp {} . ';'");
  CHECK(shell(host, verify + " ./bulkhead-tunnel.service") == "");
  const auto understood =
      shell(host, "SYSTEMD_LOG_LEVEL=debug " + verify + " ./bulkhead-tunnel.service");
  CHECK_THAT(understood,
             has("EnvironmentFile: " + (odd / "env").string()) && has("KillMode: process"));
  CHECK_THAT(host.read("bulkhead-tunnel.service"),
             has("LoadCredential=db:" + host.base.string() + "/a b%%n $HOME/db\n"));
  CHECK((understood.find("User: daemon") != std::string::npos) == (scope == "system"));
}

TEST_CASE("install refuses settings that cannot make a working service") {
  const auto [top, tunnel, message] = GENERATE(table<std::string, std::string, std::string>({
      {"", "", "tunnel.api_key must be file:PATH or credential:NAME"},
      {"", "api_key = 'env:KEY'", "tunnel.api_key must be file:PATH or credential:NAME"},
      {"", "api_key = 'sk-hidden-key'", "not the secret"},
      {"", "api_key = 'file:missing'", "No such file"},
      {"", R"(api_key = "file:a\nExecStartPre=/bin/evil")", "control characters"},
      {"", R"(api_key = 'file:key\')", "systemd cannot take"},
      {"", "api_key = 'file:key'\nclient_version = 'latest'", "tunnel.client_version must be"},
      {"user = 'daemon'", "api_key = 'file:~/key'", "Write the path in full"},
      {"service.name = '../x'", "api_key = 'file:key'", "service.name must be"},
      {"service.scope = 'system'", "api_key = 'file:key'", "needs `user`"},
      {"user = 'no-such-user'", "api_key = 'file:key'", "there is no user"},
      {"shell.secret_env.A = 'env:A'", "api_key = 'file:key'", "service.environment_file"},
  }));
  const machine host;
  host.configure(top, tunnel);
  const auto refused = host.install();
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has(message) && !has("hidden-key"));
  CHECK_FALSE(fs::exists(host.unit));
}

TEST_CASE("a server needs no access to the tunnel's key, and its file tools have none") {
  const machine host{"service = {credentials_dir = 'store', environment_file = 'env'}"};
  server mcp{host,
             {.flags = {"--root", host.base},
              .env = {"CREDENTIALS_DIRECTORY=" + (host.base / "run").string()}}};
  for (const auto* path : {"key", "env", "store/other", "run/bulkhead-tunnel-key"}) {
    write_private(host.base / path, "hidden");
    CHECK(mcp.call("fs_read", {{"path", path}}).error == "denied");
  }
  fs::remove(host.base / "key");
  CHECK(server{host}.run("true")["exit_code"] == 0);
}
