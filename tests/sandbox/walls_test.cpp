// What a sandboxed command must not reach. Each target is the test's own, and is shown to be
// within reach from outside.
#include <arpa/inet.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <csignal>

#include "base/process.hpp"
#include "support.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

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

TEST_CASE("keys, history, the settings, the state and other folders cannot be read") {
  const scratch place;
  const scratch other;
  const std::vector<fs::path> secrets{place.base / ".ssh/id",
                                      place.base / ".bash_history",
                                      place.base / ".cargo/credentials.toml",
                                      place.base / ".mozilla/firefox/logins.json",
                                      place.base / "notes/plan",
                                      other.root / "theirs"};
  for (const auto& path : secrets) write_file(path, "private");
  server mcp{place};
  mcp.await_end(mcp.start("true"));
  fs::create_symlink(place.base / ".ssh/id", place.root / "link");

  for (const auto& path : secrets) check_only_outside(place, mcp, "cat " + path.string());
  for (const auto& path : {place.config, place.state / "store/data.mdb", place.root / "link",
                           place.root / "../.ssh/id"})
    check_only_outside(place, mcp, "cat " + path.string() + " >/dev/null");
  for (const std::string path : {"/run", "/var/log", "/sys/kernel"})
    check_only_outside(place, mcp, "ls " + path);
}

TEST_CASE("nothing of the user's outside the roots can be changed") {
  const scratch place{"sandbox.read_roots = ['common']"};
  write_file(place.base / "common/note", "text\n");
  write_file(place.base / "other/note", "text\n");
  server mcp{place};
  CHECK(mcp.run("cat ../common/note")["stdout"] == "text\n");
  const std::string folder = GENERATE("../common", "../other");
  for (const std::string change :
       {"echo >> $n", "touch $n", "chmod 600 $n", "truncate -s 0 $n", "ln $n hard", "touch $n.new",
        "mv $n $n.old", "rm $n.old", "mkdir -p $n.d"})
    check_only_outside(place, mcp, fmt::format("n={}/note; {}", folder, change));
  CHECK_THAT(first_blocked(mcp.run("echo x > ../beside")), has("Write in a root"));
  mcp.run("mkdir -p ~/.config; echo x > ~/.config/rc; echo x > ~/.bashrc");
  CHECK(shell(place, "ls -A .. | xargs") == "common config.toml other root state");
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

TEST_CASE("what is private stays hidden inside a system folder", "[namespaces]") {
  const scratch place;
  auto options = after_mounting(
      "mount -t tmpfs none /opt; mkdir -p /opt/tool /opt/me/.config; echo public > /opt/tool/note;"
      "echo private > /opt/me/note; install -m 600 /opt/me/note /opt/tool/key");
  options.env = {"HOME=/opt/me"};
  write_file(place.config, "shell.secret_env.A = 'file:/opt/tool/key'");
  server mcp{place, options};
  CHECK(mcp.run("cat /opt/tool/* /opt/me/note")["stdout"] == "public\n");
}

TEST_CASE("processes outside can be neither signalled nor looked into") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("echo $BULKHEAD_JOB_ID $$ $PPID > pids; exec sleep 600");
  for (const auto pid : {place.await_pids("pids", 2)[1], mcp.pid(), ::getpid()})
    check_only_outside(place, mcp, fmt::format("kill -0 {}", pid));
  check_only_outside(place, mcp, fmt::format("cat /proc/{}/environ", ::getpid()));
  check_only_outside(place, mcp,
                     fmt::format("exec 3<> /proc/{}/root{}", ::getpid(), place.config.string()));
  CHECK(mcp.run("kill -TERM $PPID; kill -HUP $PPID; exit 5")["exit_code"] == 5);
  CHECK(mcp.run("for p in 1 $PPID; do readlink /proc/$p/exe /proc/$p/fd/3; cat /proc/$p/environ; "
                "for f in mem fd/{0..9}; do : > /proc/$p/$f && echo $f; done; done")["stdout"] ==
        "");
  CHECK(mcp.status(job)["state"] == "running");
}

TEST_CASE("a command that kills its warden dies whole, and the next one runs") {
  const scratch place;
  server mcp{place};
  const auto reply = mcp.run("setsid env -i flock -F held sleep 600 & " + until_exists("held") +
                             "; kill -KILL $PPID; sleep 600");
  CHECK(reply["signal"] == "SIGKILL");
  CHECK(shell(place, "flock held echo free") == "free");
  CHECK(mcp.run("touch a")["exit_code"] == 0);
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
  check_only_outside(place, mcp, python("import socket; socket.socket(socket.AF_VSOCK)"));
}

TEST_CASE("a service on the machine's loopback does not answer") {
  const scratch place;
  const os::descriptor service{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  os::checked(::bind(service.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
  os::checked(::listen(service.get(), 8), "listen");
  ::getsockname(service.get(), reinterpret_cast<sockaddr*>(&address), &size);
  server mcp{place};
  CHECK_THAT(first_blocked(mcp.run(fmt::format("curl -sS 127.0.0.1:{}", ntohs(address.sin_port)))),
             has("service of the machine"));
  for (const auto* host : {"127.0.0.1", "0.0.0.0", "::ffff:127.0.0.1"})
    check_only_outside(place, mcp,
                       fmt::format("exec 3<> /dev/tcp/{}/{}", host, ntohs(address.sin_port)));
}

TEST_CASE("another workspace has its own /tmp, home and servers") {
  const scratch place;
  fs::create_directory(place.base / "other");
  server mine{place};
  server theirs{place, rooted_at(place.base / "other")};
  const auto job = theirs.start(
      "touch ${TMPDIR:-/tmp}/a ${XDG_CACHE_HOME:-~/.cache}; python3 -m http.server 0 --bind "
      "127.0.0.1");
  const auto port =
      os::number_after("port ", theirs.await_output(job, "Serving HTTP").text).value();
  for (const auto& command :
       std::vector<std::string>{"cat ${TMPDIR:-/tmp}/a", "cat ${XDG_CACHE_HOME:-~/.cache}",
                                fmt::format("curl -s localhost:{}", port)}) {
    CHECK(theirs.run(command)["exit_code"] == 0);
    CHECK(mine.run(command)["exit_code"] != 0);
  }
}

TEST_CASE(
    "a job outside the sandbox is read and cancelled, but neither typed into nor its terminal "
    "opened") {
  const scratch place;
  const auto call =
      fmt::format("{} call --no-sandbox --state-dir ../state --json ", BULKHEAD_PROGRAM);
  const std::string job = json::parse(shell(
      place, call + "job_start interactive=true command='echo begun; tty > name; cat'"))["job_id"];
  REQUIRE(eventually([&] { return place.read("name").ends_with('\n'); }));
  server mcp{place};

  CHECK(mcp.call("job_input", {{"job_id", job}, {"text", "x\n"}}).error == "denied");
  check_only_outside(place, mcp, "exec 3> $(cat name)");
  check_only_outside(place, mcp, "exec 3< $(cat name)");
  CHECK(mcp.call("job_list")["jobs"][0]["job_id"] == job);
  CHECK(mcp.await_output(job, "begun")["matched"] == true);
  CHECK(mcp.call("job_cancel", {{"job_id", job}})["state"] == "cancelled");
}

TEST_CASE("a command has no capability, and cannot mount", "[namespaces]") {
  const scratch place;
  server mcp{place};
  CHECK(mcp.run("grep -E '^(Cap|NoNewPrivs)' /proc/self/status | cut -f2 | uniq")["stdout"] ==
        "0000000000000000\n1\n");
  check_only_outside(place, mcp, "unshare -Urm mount --bind . /usr/share");
  CHECK_THAT(mcp.run("ip link set lo down").text, has("not permitted"));
  CHECK(mcp.run("ip -o link show up | cut -d: -f2; ip route")["stdout"] == " lo\n");
}

TEST_CASE("keyrings and shared memory outside are not there") {
  const scratch place;
  server mcp{place};
  check_only_outside(place, mcp, "keyctl session - keyctl add user note private @s");
  const auto segment = shell(place, "ipcmk -M 4096 -p 600 | grep -o '[0-9]*$'");
  check_only_outside(place, mcp, "ipcrm -m " + segment);
  const auto file = shell(place, "mktemp -p /dev/shm");
  mcp.run("echo changed > " + file);
  CHECK(shell(place, fmt::format("cat {0}; rm {0}", file)).empty());
}

TEST_CASE("a command gets an allow-list of variables") {
  const scratch place{"[shell]\npass_env = ['PASSED']\nsecret_env.API = 'env:SOURCE'"};
  server mcp{place,
             {.env = {"SOURCE=secret-1", "PASSED=secret-2", "DATABASE_URL=secret-3", "TZ=UTC"}}};
  const auto reply =
      mcp.run("echo $API $PASSED $OWN $TZ [$DATABASE_URL$SOURCE]", {{"env", {"OWN=secret-4"}}});
  CHECK(reply["stdout"] == "[redacted] secret-2 secret-4 UTC []\n");
}

TEST_CASE("neither a call's PATH nor a link in a root shows more of the home folder") {
  const scratch place;
  write_file(place.base / "private/bin/note", "private");
  const auto path =
      fmt::format("{0}/bin:{1}/.local/bin:/usr/bin:/bin", place.root.string(), place.base.string());
  fs::create_directories(place.base / ".local/bin");
  fs::create_symlink(place.root / "built", place.base / ".local/bin/tool");
  fs::permissions(place.base / "private/bin/note", fs::perms::owner_all);
  REQUIRE(server{place}.run(
              "ln -s ../private/bin bin; ln -s ../private/bin/note built")["exit_code"] == 0);
  server mcp{place, {.env = {"PATH=" + path}}};
  CHECK(mcp.run("/bin/cat ~/private/bin/note",
                {{"env", {"PATH=" + (place.base / "private/bin").string()}}})["exit_code"] == 1);
}

TEST_CASE("a program that a command left in the PATH is not taken for the shell") {
  const scratch place;
  server mcp{place, {.env = {"PATH=.:" + (place.root / "bin").string() + ":/usr/bin:/bin"}}};
  REQUIRE(
      mcp.run("mkdir bin; printf '#!/bin/sh\\nexit 9' | tee bash > bin/bash; chmod +x bash bin/*")
          ["exit_code"] == 0);
  CHECK(mcp.run("echo fine")["stdout"] == "fine\n");
}

TEST_CASE("a command cannot move a root that lies inside its own") {
  const scratch place{"roots = ['root', 'root/a/inner']"};
  place.write("a/inner/file", "");
  server mcp{place};
  CHECK_THAT(first_blocked(mcp.run("mv a b")), has("It is a root, or leads to"));
  CHECK(mcp.run("mv " + place.base.string() + " ${TMPDIR:-/tmp}/moved")["exit_code"] == 1);
  CHECK(place.has_file("a/inner/file"));
}

TEST_CASE("a root that was swapped for a link is not followed, also after a restart") {
  const scratch place;
  place.write("sub/note", "ours\n");
  write_file(place.base / "elsewhere/note", "private\n");
  server inner{place, rooted_at(place.root / "sub")};
  REQUIRE(inner.run("cat note")["stdout"] == "ours\n");

  REQUIRE(server{place}.run("mv sub old; ln -s ../elsewhere sub")["exit_code"] == 0);

  CHECK_THAT(inner.run("cat note").text, has("spawn_failed") && has("A link has taken its place"));
  const auto restarted = run_program(place, {"serve"}, "", rooted_at(place.root / "sub"));
  CHECK(restarted.status == 2);
  CHECK_THAT(restarted.err, has("now leads through a link"));
  CHECK_THAT(shell(place, "cd sub; " BULKHEAD_PROGRAM
                          " call fs_read path=note --state-dir ~/state 2>&1 || true"),
             has("now leads through a link"));
}
