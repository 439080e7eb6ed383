// Real work in the sandbox, and what lasts between its commands.
#include <pwd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/process.hpp"
#include "support.hpp"
#include "support/checks.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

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
  CHECK(output_of(mcp, "node a.js").ends_with(" true hi\n"));
}

TEST_CASE("gdb and strace follow a program") {
  const scratch place;
  place.write("p.c",
              "#include <stdio.h>\nint answer = 41;\nint main() { fprintf(fopen(\"out\", \"w\"), "
              "\"%d\", answer); }\n");
  server mcp{place};
  output_of(mcp,
            "cc -g p.c; gdb -q -batch -ex 'break main' -ex run -ex 'set var answer = 42' -ex "
            "continue ./a.out");
  CHECK(place.read("out") == "42");
  CHECK_THAT(output_of(mcp, "strace -f -e trace=openat ./a.out"),
             has(R"("out", O_WRONLY|O_CREAT|O_TRUNC, 0666) = 3)"));
}

TEST_CASE("tar, as root, unpacks another user's files", "[namespaces]") {
  const scratch place;
  shell(place, "echo 1 > f; tar cf a.tar --owner=1234 --group=1234 f; rm f");
  server mcp{place, after_mounting("true")};
  CHECK(output_of(mcp, "id -u; tar xf a.tar; cat f") == "0\n1\n");
}

TEST_CASE("the calls that the broker makes do what the kernel's own would") {
  const scratch place;
  const std::string script =
      R"sh(exec 2>&1; umask 027; mkdir -p d/e; touch d/f; ln -s d l; ln -s missing dangling; stat -c %a d d/f
    echo 1 > dangling; cat missing; echo 2 >> l/e/../f; ln d/f hard; mv l/f l/e/; cat hard; truncate -s 1 hard; stat -c '%s %h' d/e/f
    mkdir d; rmdir d; rm d; echo > d; echo > no/f; echo > hard/; ln -s x d; mv hard no/; mv d d/e; (set -C; echo > hard); rmdir d/.
    chmod 400 hard; echo > hard; touch -d @5 hard; stat -c %Y hard; ln -s loop loop; echo > loop; mkdir x/; mv x/ y/; rmdir y/
    mkfifo p; (echo late > p) & cat p; wait; echo 3 > /dev/stdout; echo 4 > /dev/fd/1; echo 5 | tee >(cat > /dev/null); echo > /dev/tty
    cp /bin/true t; ./t; echo $?; script -qec 'echo 6 > /dev/tty' /dev/null </dev/null
    python3 -c "import os, socket, tempfile
f = tempfile.TemporaryFile(dir='.'); f.write(b'x'); os.setxattr('t', 'user.a', b'b'); print(os.getxattr('t', 'user.a'))
s = socket.socket(socket.AF_UNIX); s.bind('d/s'); s.listen(); socket.socket(socket.AF_UNIX).connect('l/s'); print(s.getsockname(), oct(os.stat('d/s').st_mode))
print(os.get_inheritable(os.open('t', os.O_WRONLY)))"; ls -A | xargs)sh";
  fs::create_directory(place.root / "in");
  fs::create_directory(place.root / "out");
  const auto inside = server{place}.run(script, {{"cwd", "in"}});
  write_file(place.config, "sandbox.enabled = false");
  CHECK(inside["stdout"] == server{place}.run(script, {{"cwd", "out"}})["stdout"]);
  CHECK_THAT(inside.text, has("late") && has("d/s 0o140750"));
  CHECK(inside["blocked"].is_null());
}

TEST_CASE("a command knows who and where it is") {
  const scratch place;
  server mcp{place};
  const std::string name = ::getpwuid(::getuid())->pw_name;
  const std::string kind = has_namespaces() ? "namespaces" : "landlock";
  CHECK(::getuid() != 0);
  CHECK(output_of(mcp, "whoami; echo $USER; id -u; pwd; echo ~") ==
        fmt::format("{0}\n{0}\n{1}\n{2}\n{3}\n", name, ::getuid(), place.root.string(),
                    place.base.string()));
  CHECK_THAT(output_of(mcp, "getent hosts localhost"), has("localhost"));
  CHECK_THAT(mcp.output(mcp.start("tty > /dev/tty", {{"interactive", true}, {"wait_ms", 30'000}})),
             has("/dev/pts/"));
  CHECK(mcp.call("runtime_status")["sandbox"] == true);
  CHECK(mcp.call("runtime_status")["sandbox_kind"] == kind);
  CHECK(check_report(place, {"doctor"}).reason("sandbox").starts_with(kind));
  CHECK_THAT(mcp.ask("initialize", {{"protocolVersion", "2025-11-25"}}).dump(),
             has("with allowed hosts only"));
}

TEST_CASE("a server that is put in the background lives on as a job, also under the next server") {
  const scratch place;
  place.write("page", "served\n");
  std::optional<server> mcp{place};
  const auto job = mcp->run("python3 -m http.server 0 --bind 127.0.0.1 &").string("job_id");
  const auto port = os::number_after("port ", mcp->await_output(job, "Serving HTTP").text).value();
  const auto fetch = fmt::format("curl -sS http://localhost:{}/page", port);
  CHECK(mcp->run(fetch)["stdout"] == "served\n");
  CHECK(mcp->status(job)["processes_left"] == 1);

  mcp->stop(SIGKILL);
  mcp.emplace(place);

  CHECK(mcp->run(fetch)["stdout"] == "served\n");
  CHECK(mcp->run("ps -eo args | grep '^python3 -m http.server 0'")["exit_code"] == 0);
  CHECK(run_program(place, {"call", "shell_run", "command=" + fetch}).out.starts_with("served\n"));
  CHECK(mcp->call("job_cancel", {{"job_id", job}})["processes_left"] == 0);
  CHECK(mcp->run(fetch)["exit_code"] == 7);
}

TEST_CASE("a job can be ended by the pid that it wrote", "[namespaces]") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("echo $$ > pid; exec sleep 600");
  output_of(mcp, "until [ -s pid ]; do sleep 0.01; done; kill $(cat pid)");
  CHECK(mcp.await_end(job)["signal"] == "SIGTERM");
}

TEST_CASE("the guard holds for a job when no server runs") {
  const scratch place;
  server mcp{place};
  mcp.start(until_exists("go") + "; touch .mcp.json; echo done > log");
  mcp.stop(SIGKILL);
  place.touch("go");
  REQUIRE(eventually([&] { return place.read("log") == "done\n"; }));
  CHECK_FALSE(place.has_file(".mcp.json"));
}

TEST_CASE("programs in the home folder that PATH names run, with their settings and no token") {
  const scratch place;
  shell(
      place,
      R"(cd ~; python3 -m venv --without-pip .venvs/tool; mkdir -p .local/bin .cargo/bin .config/pip project/bin
    printf '#!%s\nimport sys; print(sys.prefix)' ~/.venvs/tool/bin/python > .venvs/tool/bin/tool; ln -s ~/.venvs/tool/bin/tool .local/bin
    echo 'echo own' > project/bin/own; echo secret > project/.env; chmod +x .venvs/tool/bin/tool project/bin/own
    printf 'registry=https://me:secret@r.example/\r\n//r.example/:_authToken=secret\r\n; secret\r\nhttps://r.example/:_auth=secret\r\nx = { token = secret }\r\nsave-exact=true\r\n' > .npmrc
    printf '[global]\nindex-url = https://secret@p.example/simple\n' > .config/pip/pip.conf)");
  server mcp{
      place,
      {.env = {fmt::format("PATH={0}/.local/bin:{0}/project/bin:/usr/local/bin:/usr/bin:/bin",
                           place.base.string())}}};

  CHECK(output_of(mcp, "tool; own") == (place.base / ".venvs/tool").string() + "\nown\n");
  CHECK(output_of(mcp,
                  "npm config get registry; npm config get save-exact; python3 -m venv env; "
                  "env/bin/pip config get global.index-url") ==
        "https://r.example/\ntrue\nhttps://p.example/simple\n");
  CHECK(mcp.run("cat ~/.npmrc $npm_config_userconfig ~/project/.env | grep secret")["stdout"] ==
        "");
  check_only_outside(place, mcp, "touch ~/.local/bin/new");
  CHECK(output_of(mcp, "ls ~/.local/bin") == "new\ntool\n");
}

TEST_CASE("a device is there only if the settings give it", "[namespaces]") {
  const scratch place;
  auto options = after_mounting(
      "mkdir ../dev; mount --rbind /dev ../dev; mount -t tmpfs none /dev;"
      "for d in null zero gpu0; do touch /dev/$d; mount --bind ../dev/${d%gpu0}$(test $d != gpu0 "
      "|| echo zero) /dev/$d; done");
  CHECK_THAT(first_blocked(server{place, options}.run("head -c1 /dev/gpu0")), has("`devices`"));
  write_file(place.config, "sandbox.devices = ['/dev/gpu*']");
  fs::remove(place.base / "dev");
  CHECK(server{place, options}.run("echo > /dev/gpu0 && head -c3 /dev/gpu0 | wc -c")["stdout"] ==
        "3\n");
}

TEST_CASE("commands that start at once all get the same loopback", "[namespaces]") {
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

TEST_CASE("a ~ in a cwd is the user's home, which leads to the roots") {
  const scratch place;
  place.write("file", "text");
  server mcp{place};

  CHECK(mcp.run("cat file", {{"cwd", "~/root"}})["stdout"] == "text");
  CHECK(mcp.await_end(mcp.start("cat file", {{"cwd", "~/root"}}))["state"] == "completed");
  CHECK(mcp.call("fs_read", {{"path", "~/root/file"}})["text"] == "text");
}

TEST_CASE("what a command has put where a read root belongs is kept aside", "[namespaces]") {
  const scratch place;
  write_file(place.base / ".tools/rc", "the user's\n");
  REQUIRE(server{place}.run("echo own > ~/.tools")["exit_code"] == 0);
  write_file(place.config, "sandbox.read_roots = ['~/.tools/rc']");
  CHECK(server{place}.run("cat ~/.tools/rc ~/.tools.replaced-*")["stdout"] == "the user's\nown\n");
}

TEST_CASE("first commands that start together each see every read root and git's settings") {
  constexpr int roots = 100;  // With so many, one warden catches up with another.
  for (int round = 0; round < 5; ++round) {
    const scratch place;
    give_git_name(place);
    std::string listed;
    for (int number = 0; number < roots; ++number) {
      write_file(place.base / fmt::format("shown/{}/line", number), "\n");
      listed += fmt::format("'~/shown/{}',", number);
    }
    write_file(place.config, fmt::format("sandbox.read_roots = [{}]", listed));
    const auto command =
        fmt::format("git config user.name; cat ~/shown/{{0..{}}}/line | wc -l", roots - 1);
    server mcp{place};

    std::array<int, 4> calls{};
    for (auto& call : calls) call = mcp.begin("shell_run", {{"command", command}});

    for (const int call : calls)
      CHECK(mcp.await(call)["stdout"] == fmt::format("Tester\n{}\n", roots));
  }
}

TEST_CASE("a read root that is shown anyway does no harm") {
  const scratch place{
      "sandbox.read_roots = ['/etc/os-release', '/bin', '/usr/share', '/etc/hosts']"};
  CHECK(server{place}.run("grep -c ^NAME= /etc/os-release")["stdout"] == "1\n");
}
