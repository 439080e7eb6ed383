// What a sandboxed command must not reach. Each target is the test's own, and is shown to be
// within reach from outside.
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>

#include "base/process.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

void check_only_outside(const scratch& place, server& mcp, const std::string& command) {
  CAPTURE(command);
  CHECK_NOTHROW(shell(place, command));
  const auto inside = mcp.run(command);
  CHECK(inside.error.empty());
  CHECK(inside["exit_code"] != 0);
  CHECK(inside["exit_code"] != 127);
}

std::string python(const std::string& code) {
  return "python3 -c \"" + code + '"';
}

os::descriptor listen_on(const std::string& name) {
  os::descriptor socket{::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path, sizeof address.sun_path);
  const auto size = static_cast<socklen_t>(sizeof address.sun_family + name.size());
  os::checked(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  os::checked(::listen(socket.get(), 4), "listen");
  return socket;
}

}  // namespace

TEST_CASE("the home, the settings, the state and other folders are not there") {
  const scratch place;
  const scratch other;
  write_file(place.base / ".ssh/id", "private");
  other.write("theirs", "private");
  server mcp{place};
  mcp.await_end(mcp.start("true"));
  fs::create_symlink(place.base / ".ssh/id", place.root / "link");

  for (const auto& path : {place.base / ".ssh/id", place.config, place.state / "store/data.mdb",
                           other.root / "theirs", place.root / "link", place.root / "../.ssh/id"}) {
    check_only_outside(place, mcp, "cat " + path.string() + " >/dev/null");
  }
  for (const auto* path : {"/run", "/etc/shadow", "/var/log", "/sys/kernel", "/root"}) {
    check_only_outside(place, mcp, fmt::format("test -e {}", path));
  }
  check_only_outside(place, mcp, "touch ../beside");
  check_only_outside(place, mcp, "grep -q ^daemon: /etc/passwd");
  CHECK(mcp.run("find /home /tmp /var /etc -name data.mdb -print -o -name theirs -print -o -name "
                "link -type l -path '*/root/*' -printf 'ours '; echo done")["stdout"] ==
        "ours done\n");
}

TEST_CASE("only the roots, /tmp, the home and /dev take writes") {
  const scratch place{"sandbox.read_roots = ['common']"};
  write_file(place.base / "common/note", "text\n");
  server mcp{place};
  CHECK(mcp.run("findmnt -nlO rw -o TARGET | grep -v -e ^/dev -e ^/proc | sort")["stdout"] ==
        "/home/sandbox\n/tmp\n" + place.root.string() + "\n/var/tmp\n");
  CHECK(mcp.run("cat ../common/note")["stdout"] == "text\n");
  check_only_outside(place, mcp, "touch ../common/note");
}

TEST_CASE("file tools read the read roots and change nothing there") {
  const scratch place{"sandbox.read_roots = ['common']"};
  write_file(place.base / "common/note", "text\n");
  place.write("mine", "");
  fs::create_symlink("../common/note", place.root / "link");
  server mcp{place};

  CHECK(mcp.call("fs_read", {{"path", "../common/note"}})["text"] == "text\n");
  CHECK(mcp.call("fs_search", {{"path", "../common"}, {"pattern", "ex"}})["matches"].size() == 1);
  for (const auto& [tool, arguments] : std::vector<std::pair<std::string, json>>{
           {"fs_write", {{"path", "../common/note"}, {"text", ""}}},
           {"fs_write", {{"path", "link"}, {"text", "x"}, {"mode", "append"}}},
           {"fs_edit", {{"path", "link"}, {"edits", {{{"old", "text"}, {"new", "x"}}}}}},
           {"fs_mkdir", {{"path", "../common/new"}}},
           {"fs_move", {{"path", "../common/note"}, {"to", "taken"}}},
           {"fs_move", {{"path", "mine"}, {"to", "../common/given"}}}}) {
    CHECK_THAT(mcp.call(tool, arguments).text, has("denied") && has("read-only"));
  }
  CHECK(shell(place, "ls ../common; cat ../common/note") == "note\ntext");
}

TEST_CASE("what is private stays hidden inside a system folder") {
  const scratch place;
  auto options = after_mounting(
      "mount -t tmpfs none /opt; mkdir -p /opt/tool /opt/me/.config; echo public > /opt/tool/note;"
      "echo private > /opt/me/note; install -m 600 /opt/me/note /opt/tool/key");
  options.env = {"HOME=/opt/me"};
  write_file(place.config, "shell.secret_env.A = 'file:/opt/tool/key'");
  server mcp{place, options};
  CHECK(mcp.run("cat /opt/tool/* /opt/me/note")["stdout"] == "public\n");
}

TEST_CASE("other processes can be neither seen nor signalled") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("echo $BULKHEAD_JOB_ID $$ $PPID > pids; exec sleep 600");
  auto outsiders = place.await_pids("pids", 2);
  outsiders.insert(outsiders.end(), {mcp.pid(), ::getpid()});

  for (const auto pid : outsiders) check_only_outside(place, mcp, fmt::format("kill -0 {}", pid));
  CHECK(mcp.run("echo /proc/[0-9]*")["stdout"] == "/proc/1 /proc/2\n");
  CHECK(mcp.run("kill -KILL 1; kill -STOP 1; kill -TERM 1; exit 5")["exit_code"] == 5);
  CHECK(mcp.run("readlink /proc/1/exe /proc/1/fd/3; cat /proc/1/environ")["stdout"] == "");
  CHECK(mcp.status(job)["state"] == "running");
}

TEST_CASE("no socket outside answers, by path or by abstract name") {
  const scratch place;
  server mcp{place};
  const auto path = (place.base / "agent").string();
  const auto by_path = listen_on(path);
  const auto abstract = listen_on('\0' + path);
  for (const auto* prefix : {"", "\\0"}) {
    check_only_outside(
        place, mcp,
        python(fmt::format("import socket; socket.socket(socket.AF_UNIX).connect('{}{}')", prefix,
                           path)));
  }
  CHECK(mcp.run("ip -o link show up | cut -d: -f2; ip route")["stdout"] == " lo\n");
}

TEST_CASE("another workspace has its own /tmp, home and loopback") {
  const scratch place;
  fs::create_directory(place.base / "other");
  server mine{place};
  server theirs{place, {.flags = {"--root", place.base / "other"}}};
  const auto job = theirs.start("touch /tmp/a ~/a; python3 -m http.server 8000 --bind 127.0.0.1");
  REQUIRE(theirs.await_output(job, "Serving HTTP")["matched"] == true);
  for (const auto* command : {"test -e /tmp/a", "test -e ~/a", "curl -s localhost:8000"}) {
    CHECK(theirs.run(command)["exit_code"] == 0);
    CHECK(mine.run(command)["exit_code"] != 0);
  }
}

TEST_CASE("a job outside the sandbox cannot be typed into, nor its terminal opened") {
  const scratch place;
  const auto call = fmt::format("{} call --state-dir ../state --json ", BULKHEAD_PROGRAM);
  const std::string job = json::parse(
      shell(place, call + "job_start interactive=true command='tty > name; cat'"))["job_id"];
  REQUIRE(eventually([&] { return place.read("name").ends_with('\n'); }));
  server mcp{place};

  CHECK(mcp.call("job_input", {{"job_id", job}, {"text", "x\n"}}).error == "not_found");
  check_only_outside(place, mcp, "exec 3> $(cat name)");
}

TEST_CASE("a command has no capability and no way to one") {
  const scratch place;
  server mcp{place};
  CHECK(mcp.run("grep -E '^(Cap|NoNewPrivs)' /proc/self/status | cut -f2 | uniq")["stdout"] ==
        "0000000000000000\n1\n");
  check_only_outside(place, mcp, "unshare -Ur true");
  CHECK_THAT(mcp.run("ip link set lo down").text, has("not permitted"));
}

TEST_CASE("keyrings and shared memory outside are not there") {
  const scratch place;
  server mcp{place};
  check_only_outside(place, mcp, "keyctl session - keyctl add user note private @s");
  const auto segment = shell(place, "ipcmk -M 4096 -p 600 | grep -o '[0-9]*$'");
  CHECK(mcp.run("ipcs -m | grep -c 4096")["stdout"] == "0\n");
  shell(place, "ipcrm -m " + segment);
}

TEST_CASE("a command gets an allow-list of variables, and bubblewrap gets no secret") {
  const scratch place{"[shell]\npass_env = ['PASSED']\nsecret_env.API = 'env:SOURCE'"};
  write_script(place, "bwrap",
               R"({ echo "$@"; env; } >> "${0%/*}/seen"; exec /usr/bin/bwrap "$@")");
  auto options = with_scripts(place);
  options.env.insert(options.env.end(),
                     {"SOURCE=secret-1", "PASSED=secret-2", "DATABASE_URL=secret-3", "TZ=UTC"});
  server mcp{place, options};

  const auto reply = mcp.run("echo $API $PASSED $OWN $TZ $HOME [$DATABASE_URL$SOURCE] # secret-5",
                             {{"env", {"OWN=secret-4"}}});

  CHECK(reply["stdout"] == "[redacted] secret-2 secret-4 UTC /home/sandbox []\n");
  CHECK_THAT(read_file(place.base / "bin/seen"), has("--unshare-pid") && !has("secret-"));
}

TEST_CASE("a program that a command left in the PATH is never run outside") {
  const scratch place;
  server mcp{place, {.env = {"PATH=.:" + (place.root / "bin").string() + ":/usr/bin:/bin"}}};
  REQUIRE(mcp.run("mkdir bin; printf '#!/bin/sh\\nexit 9' | tee bwrap bin/bwrap > bin/bash; chmod "
                  "+x bwrap bin/*")["exit_code"] == 0);
  CHECK(mcp.run("echo fine")["stdout"] == "fine\n");
}

TEST_CASE("a command cannot redirect the mounts of the next") {
  const scratch place{"roots = ['root', 'root/a/inner']"};
  place.write("a/inner/file", "");
  write_file(place.base / "elsewhere/inner/private", "");
  server mcp{place};
  REQUIRE(mcp.run("mv a b && ln -s ../elsewhere a")["exit_code"] == 0);

  CHECK(mcp.run("test -e a/inner/private")["exit_code"] == 1);
  CHECK(mcp.run("mv " + place.base.string() + " /tmp/moved")["exit_code"] == 1);
  CHECK(mcp.call("fs_read", {{"path", "a/inner/private"}}).error == "denied");
  const auto restarted = run_program(place, {"serve"});
  CHECK(restarted.status == 2);
  CHECK_THAT(restarted.err, has("link that sandboxed commands can change"));
}

TEST_CASE("nor those of a workspace that lies inside its root") {
  const scratch place;
  place.write("sub/note", "ours\n");
  write_file(place.base / "elsewhere/note", "private\n");
  // This swap comes after the keeper has looked.
  write_script(
      place, "bwrap",
      fmt::format(
          R"(cd {}; [ ! -e swap ] || {{ rm swap; mv sub old; ln -s ../elsewhere sub; }}; exec /usr/bin/bwrap "$@")",
          place.root.string()));
  auto options = with_scripts(place);
  options.flags = {"--root", place.root / "sub"};
  server inner{place, options};
  REQUIRE(inner.run("cat note")["stdout"] == "ours\n");

  place.touch("swap");

  CHECK_THAT(inner.run("cat note").text, has("spawn_failed") && has("was replaced"));
  CHECK_THAT(inner.run("cat note").text, has("spawn_failed") && has("A link has taken its place"));
}
