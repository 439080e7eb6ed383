// Real work in the sandbox, and what lasts between its commands.
#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <csignal>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// What the script printed. It must succeed.
std::string output_of(server& mcp, const std::string& script) {
  const auto job = mcp.start("set -e; " + script);
  REQUIRE(eventually([&] { return mcp.await_end(job).structured.contains("ended_at"); }));
  auto output = mcp.output(job);
  INFO(script << '\n' << output << mcp.status(job).text);
  REQUIRE(mcp.status(job)["state"] == "completed");
  return output;
}

constexpr const char* dev_server = "python3 -m http.server 8000 --bind 127.0.0.1";
constexpr const char* fetch = "curl -sS http://localhost:8000/page";

}  // namespace

TEST_CASE("git commits, as the user of a ~/.gitconfig that is a read root") {
  const scratch place{"sandbox.read_roots = ['~/.gitconfig']"};
  write_file(place.base / ".gitconfig", "[user]\nname = Tester\nemail = t@example.com\n");
  server mcp{place};
  output_of(mcp, "git init -q; echo 1 > a; git add a; git commit -qm first");
  CHECK(shell(place, "git log --format='%an %s'") == "Tester first");
}

TEST_CASE("CMake builds a program that runs") {
  const scratch place;
  place.write("CMakeLists.txt",
              "cmake_minimum_required(VERSION 3.20)\nproject(p CXX)\nadd_executable(p p.cpp)\n");
  place.write("p.cpp", "#include <cstdio>\nint main() { std::printf(\"%d\\n\", 6 * 7); }\n");
  server mcp{place};
  CHECK(output_of(mcp, "cmake -B build > log; cmake --build build -j2 > log; build/p") == "42\n");
}

TEST_CASE("a Python venv is made, has pip, and runs a process pool") {
  const scratch place;
  server mcp{place};
  output_of(mcp, "/usr/bin/python3 -m venv env");
  CHECK_THAT(output_of(mcp, "env/bin/pip --version"), has((place.root / "env").string()));
  CHECK(
      output_of(
          mcp,
          "env/bin/python -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))'") ==
      "[1, 2]\n");
}

TEST_CASE("Node runs a script that knows its user, its processors and its children") {
  const scratch place;
  place.write("a.js", R"(const os = require("os");
    console.log(os.userInfo().homedir, os.cpus().length > 0, `${require("child_process").execSync("printf hi")}`);)");
  server mcp{place};
  CHECK(output_of(mcp, "node a.js") == "/home/sandbox true hi\n");
}

TEST_CASE("a command knows who and where it is") {
  const scratch place;
  server mcp{place};
  const std::string name = ::getpwuid(::getuid())->pw_name;
  CHECK(::getuid() != 0);
  CHECK(output_of(mcp, "whoami; echo $USER; id -u; pwd") ==
        fmt::format("{0}\n{0}\n{1}\n{2}\n", name, ::getuid(), place.root.string()));
  CHECK_THAT(output_of(mcp, "getent hosts $(hostname)"), has("127.0.0.1"));
  CHECK(output_of(mcp, "echo out > /dev/stdout; awk 'BEGIN { print 1 }'; mktemp >/dev/null") ==
        "out\n1\n");
  CHECK(mcp.output(mcp.start("tty", {{"interactive", true}, {"wait_ms", 30'000}})) ==
        "/dev/console\n");
  CHECK(mcp.call("runtime_status")["sandbox"] == true);
  CHECK_THAT(mcp.ask("initialize", {{"protocolVersion", "2025-11-25"}}).dump(),
             has("sandbox without network"));
}

TEST_CASE("a dev server answers the next call, also under the next server") {
  const scratch place;
  place.write("page", "served\n");
  std::optional<server> mcp{place};
  mcp->run("echo 1 > /tmp/note; echo 2 > ~/note");
  const auto job = mcp->start(dev_server);
  REQUIRE(mcp->await_output(job, "Serving HTTP")["matched"] == true);
  CHECK(mcp->run(fetch)["stdout"] == "served\n");

  mcp->stop(SIGKILL);
  mcp.emplace(place);

  CHECK(mcp->run(fetch)["stdout"] == "served\n");
  CHECK(mcp->run("cat /tmp/note ~/note")["stdout"] == "1\n2\n");
  CHECK(run_program(place, {"call", "shell_run", std::string{"command="} + fetch})
            .out.starts_with("served\n"));
  CHECK(mcp->call("job_cancel", {{"job_id", job}})["state"] == "cancelled");
  CHECK(mcp->run(fetch)["exit_code"] == 7);
}

TEST_CASE("commands that start at once all get the same loopback") {
  const scratch place;
  server first{place};
  server second{place};
  const json ask{{"command", "readlink /proc/self/ns/net >> seen; " + until_exists("go")}};
  for (int count = 0; count < 4; ++count) {
    for (auto* mcp : {&first, &second}) mcp->begin("job_start", ask);
  }
  REQUIRE(eventually([&] { return std::ranges::count(place.read("seen"), '\n') == 8; }));
  CHECK(shell(place, "sort -u seen | wc -l") == "1");
}

TEST_CASE("what a shell leaves running is ended, with warning, and the result says so") {
  const scratch place;
  server mcp{place};
  const std::string command =
      "(trap 'echo warned; exit' TERM; touch ready; sleep 600 & wait) &"
      "(trap '' TERM; exec setsid env -i flock -F held sleep 600) &" +
      until_exists("ready") + ';' + until_exists("held") + "; rm ready; exit 3";

  const auto reply = mcp.run(command);

  CHECK(reply["exit_code"] == 3);
  CHECK(reply["stdout"] == "warned\n");
  CHECK(reply["processes_ended"] == 3);
  CHECK(reply["job_id"].is_null());
  CHECK_THAT(reply.text, has("job_start"));
  CHECK(shell(place, "flock -n held echo free") == "free");

  const auto job = mcp.await_end(mcp.start("sleep 600 &"));
  CHECK(job["state"] == "completed");
  CHECK(job["processes_ended"] == 1);
  CHECK(job["processes_left"] == 0);
}

TEST_CASE("nothing outlives a keeper that is killed, with no server to sweep") {
  const scratch place;
  server mcp{place};
  mcp.start("setsid env -i sleep 600 & echo $BULKHEAD_JOB_ID $! $PPID > pids; wait");
  const auto pids = place.await_pids("pids", 2);
  mcp.stop(SIGKILL);
  REQUIRE(is_alive(pids[0]));
  ::kill(pids[1], SIGKILL);
  CHECK(eventually([&] { return !is_alive(pids[0]); }));
}

TEST_CASE("a command can start in the sandbox's own folders, and cannot spoil them for the next") {
  const scratch place;
  server mcp{place};
  mcp.run("mkdir /tmp/work; chmod 0 /tmp ~");
  CHECK(mcp.run("pwd; touch ~/a", {{"cwd", "/tmp/work"}}).text.starts_with("/tmp/work\n[exit 0"));
  CHECK(mcp.await_end(mcp.start("true", {{"cwd", "/tmp/work"}}))["state"] == "completed");
  CHECK(mcp.run("true", {{"cwd", place.state}}).error == "not_found");
  CHECK_THAT(mcp.await_end(mcp.start("true", {{"cwd", place.state}})).text, has("No such file"));
}

TEST_CASE("roots work under the names that they were given, one inside another too") {
  const scratch place{"roots = ['link', 'root/inner']\nsandbox.read_roots = ['tools/current']"};
  place.write("inner/a", "");
  write_file(place.base / "tools/v1/note", "1\n");
  fs::create_directory_symlink("root", place.base / "link");
  fs::create_directory_symlink("v1", place.base / "tools/current");
  server mcp{place};
  CHECK(
      output_of(mcp,
                fmt::format(
                    "cd {0}/link; touch b inner/c; cat {0}/tools/current/note ~/tools/current/note",
                    place.base.string())) == "1\n1\n");
  CHECK(place.has_file("inner/c"));
}

TEST_CASE("a ~ in a cwd is the home that commands have, which leads to the roots too") {
  const scratch place;
  place.write("file", "text");
  server mcp{place};

  CHECK(mcp.run("pwd", {{"cwd", "~"}})["stdout"] == "/home/sandbox\n");
  CHECK(mcp.run("cat file", {{"cwd", "~/root"}})["stdout"] == "text");
  CHECK(mcp.await_end(mcp.start("cat file", {{"cwd", "~/root"}}))["state"] == "completed");
  CHECK(mcp.call("fs_read", {{"path", "~/root/file"}})["text"] == "text");
}

TEST_CASE("the links in the home follow the settings, and nothing of a command's is lost") {
  const scratch place;
  const auto run_with = [&](const std::string& settings, const std::string& command) {
    write_file(place.config, settings);
    return server{place}.run(command).string("stdout");
  };
  write_file(place.base / "v1", "1\n");
  write_file(place.base / "v2", "2\n");
  fs::create_symlink("v1", place.base / "rc");
  const std::string shown = "sandbox.read_roots = ['~/rc']";

  CHECK(run_with("", "echo own > ~/rc; cat ~/rc") == "own\n");
  CHECK(run_with(shown, "cat ~/rc ~/rc.replaced-*") == "1\nown\n");
  shell(place, "ln -sfn v2 ../rc");
  CHECK(run_with(shown, "cat ~/rc") == "2\n");
  CHECK(run_with("", "echo again > ~/rc; cat ~/rc") == "again\n");
  fs::create_directories(place.base / ".m2/inner");
  run_with("roots = ['root', '~/.m2', '~/.m2/inner']", "touch ~/.m2/inner/cached");
  CHECK(shell(place, "cd ../.m2; find . | sort") == ".\n./inner\n./inner/cached");
}

TEST_CASE("a read root that is shown anyway does no harm") {
  const scratch place{
      "sandbox.read_roots = ['/etc/os-release', '/bin', '/usr/share', '/etc/hosts']"};
  CHECK(server{place}.run("grep -c ^NAME= /etc/os-release")["stdout"] == "1\n");
}
