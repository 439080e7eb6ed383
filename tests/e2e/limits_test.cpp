// Limits on memory, processes and CPU time. Each program here is bounded without them too.
#include <fmt/core.h>

#include <csignal>

#include "base/process.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr const char* memory_limit = "limits.max_memory_bytes = 150_000_000";

std::string holding(int megabytes, const std::string& then = "time.sleep(25)") {
  return fmt::format("python3 -c 'import os, time; held = b\"x\" * {}000000; {}'", megabytes, then);
}

}  // namespace

TEST_CASE("a limit holds for a command's whole tree, and the result names it") {
  const auto [setting, command, limit] = GENERATE(table<std::string, std::string, std::string>(
      {{memory_limit, holding(200), "memory"},
       {memory_limit, "for n in 1 2 3; do setsid " + holding(60) + " & done; sleep 25", "memory"},
       {memory_limit,
        R"(python3 -c 'import ctypes, threading, time; threading.Thread(target=lambda: (time.sleep(0.3), b"x" * 200000000, time.sleep(25))).start(); ctypes.CDLL(None).pthread_exit(0)')",
        "memory"},
       {"limits.max_processes = 10", "for n in {1..10}; do sleep 25 & done; wait", "processes"},
       {"limits.max_cpu_ms = 400", "timeout 25 sha1sum /dev/zero", "cpu_time"},
       {"limits.max_cpu_ms = 400", "while ((SECONDS < 25)); do seq 500000 >/dev/null; done",
        "cpu_time"},
       {"limits.max_cpu_ms = 400",
        "while ((SECONDS < 25)); do (seq 500000 >/dev/null &); sleep 0.01; done", "cpu_time"}}));
  CAPTURE(command);
  const scratch place{setting};
  server mcp{place};
  const auto key = setting.substr(0, setting.find(' '));
  const auto bystander = mcp.start("sleep 600");

  const auto reply = mcp.run("echo so far; " + command, {{"timeout_ms", 30'000}});
  const auto job = mcp.await_end(mcp.start(command));

  CHECK(reply.error == "quota_exceeded");
  CHECK(reply["limit"] == limit);
  CHECK(reply["signal"] == "SIGKILL");
  CHECK(reply["stdout"] == "so far\n");
  CHECK_THAT(reply.text, has(key));
  CHECK(job["state"] == "failed");
  CHECK(job["limit"] == limit);
  CHECK(job["processes_left"] == 0);
  CHECK_THAT(job.text, has(key));
  CHECK(mcp.status(bystander)["state"] == "running");
}

TEST_CASE("a command at its limits is left alone") {
  const scratch place{std::string{memory_limit} +
                      "\nlimits.max_processes = 5\nlimits.max_cpu_ms = 20000"};
  server mcp{place};
  // A second is ten samples.
  const auto command = GENERATE(
      std::string{"for n in 1 2 3 4; do sleep 1 & done; wait"},
      "exec " + holding(100, "os.fork(); os.fork(); time.sleep(1)"),  // Four times the same pages.
      std::string{"python3 -c 'import mmap, time; m = mmap.mmap(-1, 1 << 32); time.sleep(1)'"},
      std::string{"node -e 'setTimeout(() => {}, 1000)'"});
  const auto reply = mcp.run(command);
  CAPTURE(command, reply.text);
  CHECK(reply["exit_code"] == 0);
  CHECK(reply["limit"].is_null());
  CHECK(mcp.call("runtime_status")["limits"]["max_processes"] == 5);
}

TEST_CASE("a limit holds while no server runs, and for a job that was queued") {
  const scratch place{std::string{memory_limit} + "\njobs.max_running = 1"};
  server first{place};
  const auto running =
      first.start("echo $BULKHEAD_JOB_ID $$ > pids;" + until_exists("go") + ';' + holding(200));
  const auto queued = first.start(holding(200));
  const auto shell = place.await_pids("pids").front();
  first.stop(SIGKILL);
  REQUIRE(is_alive(shell));
  place.touch("go");
  CHECK(eventually([&] { return !is_alive(shell); }));

  write_file(place.config, "");
  server second{place};
  CHECK(second.await_end(running)["limit"] == "memory");
  CHECK(second.await_end(queued)["limit"] == "memory");
}

TEST_CASE("a limit holds for what a shell left running") {
  const scratch place{memory_limit};
  server mcp{place};
  const auto job = mcp.run('(' + until_exists("go") + ';' + holding(200) + ") &").string("job_id");
  place.touch("go");
  REQUIRE(eventually([&] { return mcp.status(job)["processes_left"] == 0; }));
  const auto ended = mcp.status(job);
  CHECK(ended["exit_code"] == 0);
  CHECK(ended["limit"] == "memory");
  CHECK_THAT(ended.text, has("what it left running was killed"));
}

TEST_CASE("commands are the kernel's first choice when memory runs out, and keepers are not") {
  const scratch place;
  server mcp{place};
  mcp.start("echo $BULKHEAD_JOB_ID $$ $PPID > pids; sleep 600");
  const auto pids = place.await_pids("pids", 2);
  const auto ours = os::read_proc(::getpid(), "oom_score_adj");

  CHECK(mcp.run("cat /proc/self/oom_score_adj")["stdout"] == "1000\n");
  CHECK(os::read_proc(pids[0], "oom_score_adj") == "1000\n");
  CHECK(eventually([&] { return os::read_proc(pids[1], "oom_score_adj") == ours; }));
  CHECK(os::read_proc(mcp.pid(), "oom_score_adj") == ours);
}

TEST_CASE("a KILL is put down to memory only if the kernel killed, and this is what filled it",
          "[namespaces]") {
  const scratch place;
  // The kernel's figures are stood in for. Bubblewrap wants one /proc with nothing mounted on it.
  place.write("vmstat", "nr_free_pages 1\noom_kill 3\n");
  place.write("meminfo", "MemAvailable: 100000 kB\n");
  server mcp{
      place,
      {.program = {
           "unshare", "-Urmpf", "--kill-child", "--mount-proc", "sh", "-ec",
           R"(mkdir ../proc; mount -t proc none ../proc; mount --bind vmstat /proc/vmstat; mount --bind meminfo /proc/meminfo; exec "$0" "$@")",
           BULKHEAD_PROGRAM}}};
  const std::string kernel_kills =
      "echo $(($(tail -1 vmstat | tr -cd 0-9) + 1)) > count; "
      "printf 'a 1\\noom_kill %s\\n' $(< count) > vmstat; ";
  const std::string large_dies =
      "python3 -c 'import os; a = b\"x\" * 10**8; os.kill(os.getpid(), 9)'";
  CHECK(mcp.run(large_dies)["limit"].is_null());
  CHECK(mcp.run(kernel_kills + large_dies)["limit"] == "memory");
  CHECK(mcp.run(kernel_kills + large_dies + "; exit $?")["limit"] == "memory");

  // In these it was somebody else that the kernel killed.
  CHECK(mcp.run(kernel_kills + "kill -KILL $$")["limit"].is_null());
  CHECK(mcp.run(kernel_kills + "exit 137")["limit"].is_null());
  place.write("meminfo", "MemAvailable: 1000000 kB\n");
  CHECK(mcp.run(kernel_kills + large_dies)["limit"].is_null());
}

TEST_CASE("the CPU time of one command does not count against the next") {
  const scratch place{"limits.max_cpu_ms = 1000"};
  server mcp{place};
  const std::string spend = "python3 -c 'import time\nwhile time.process_time() < 0.4: pass'";
  for (int round = 0; round < 4; ++round) CHECK(mcp.run(spend)["exit_code"] == 0);
}
