#include <pty.h>

#include <csignal>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a file of requests is answered, however it was saved") {
  const scratch place;
  const auto first = call_request(1, "shell_run", {{"command", "sleep 0.1; echo one"}}).dump();
  const auto second = call_request(2, "shell_run", {{"command", "echo two"}}).dump();
  const auto file = GENERATE_COPY(first + "\n" + second + "\n",
                                  "\xEF\xBB\xBF" + first + "\r\n\r\n  \r\n" + second);

  const auto output = run_program(place, {"serve"}, file);

  CHECK(output.status == 0);
  CHECK(std::count(output.out.begin(), output.out.end(), '\n') == 2);
  CHECK_THAT(output.out, has(R"("stdout":"one\n")") && has(R"("stdout":"two\n")"));
}

TEST_CASE("however the server is told to stop, short commands die and jobs go on") {
  const scratch place;
  server mcp{place};
  mcp.start("echo $$ > job; sleep 600");
  const int id = mcp.begin("shell_run", {{"command", "echo $$ > short; sleep 600"}});
  const auto short_command = place.await_pids("short").front();

  std::string reason;
  SECTION("end of input") {
    mcp.close_input();
    CHECK_THAT(mcp.await(id).text, has("shut down"));
    CHECK(place.await_event({{"error_class", "stdio_lifecycle"}}) != nullptr);
    reason = "end_of_input";
  }
  SECTION("SIGTERM") {
    ::kill(mcp.pid(), SIGTERM);
    CHECK_THAT(mcp.await(id).text, has("shut down"));
    reason = "signal";
  }
  SECTION("closed output") {
    mcp.close_output();
    CHECK(place.await_event({{"error_class", "tunnel_deadline"}}) != nullptr);
    reason = "output_closed";
  }

  CHECK(mcp.await_exit() == 0);
  CHECK(place.await_event({{"event", "server_stop"}})["reason"] == reason);
  CHECK(eventually([&] { return !is_alive(short_command); }));
  CHECK(is_alive(place.await_pids("job").front()));
}

TEST_CASE("a client that never reads its replies cannot keep the server from stopping") {
  const scratch place;
  server mcp{place};
  mcp.ask("ping");
  for (int id = 0; id < 200; ++id) mcp.send(request(id, "tools/list"));
  CHECK(mcp.stop(SIGTERM) == 0);
}

TEST_CASE("on a terminal serve says what it waits for, and leaves the terminal as it was") {
  const scratch place;
  int master = -1;
  int slave = -1;
  REQUIRE(::openpty(&master, &slave, nullptr, nullptr, nullptr) == 0);
  const os::descriptor keyboard{master};
  const os::descriptor terminal{slave};
  const auto messages = os::open_file(place.root / "stderr", O_WRONLY | O_CREAT);
  const auto pid = start_program(place, {"serve"}, {}, {slave, slave, messages.get()});

  os::write_all(master, "\x04");

  CHECK(await_exit(pid) == 0);
  CHECK_THAT(place.read("stderr"), has("waiting for an MCP client") && has("bulkhead call"));
  CHECK((::fcntl(slave, F_GETFL) & O_NONBLOCK) == 0);
}

TEST_CASE("the event log tells each call's story and none of its contents") {
  const scratch place{"limits.client_deadline_ms = 5000"};
  const auto errors = os::open_file(place.base / "stderr", O_WRONLY | O_CREAT);
  server mcp{place, {}, errors.get()};
  fs::create_directory(place.root / "private-folder");
  mcp.send(call_request("a\"\nb", "shell_run",
                        {{"command", "echo private-text; seq 99999"}, {"cwd", "private-folder"}}));
  mcp.response_to("a\"\nb");
  mcp.call("job_start",
           {{"command", "exit 3 # private-text"}, {"name", "private-name"}, {"wait_ms", 30'000}});
  mcp.call("job_status", {{"job_id", "private-id"}});
  mcp.ask("tools/call", {{"name", "private-tool"}});
  CHECK(place.await_event({{"event", "job_state"}, {"state", "failed"}})["exit_code"] == 3);
  mcp.finish();
  mcp.await_exit();

  auto start = place.await_event({{"event", "tool_start"}, {"tool", "shell_run"}});
  auto end = place.await_event({{"event", "tool_end"}, {"call_id", start["call_id"]}});
  CHECK(end["request_id"] == "a\"\nb");
  CHECK(end["truncated"] == true);
  CHECK(end["result_bytes"] > 16'000);
  for (const auto* field : {"ts", "tenant", "duration_ms"}) CHECK(end.contains(field));
  CHECK(place.await_event({{"event", "tool_fail"}})["error_class"] == "not_found");
  const auto logged = read_file(place.state / "logs/events-0.jsonl");
  CHECK(read_file(place.base / "stderr") == logged);
  CHECK_THAT(logged, !has("private"));
}

TEST_CASE("an answer that came too late for the client is logged as the tunnel's deadline") {
  const scratch place{"limits.client_deadline_ms = 10"};
  server mcp{place};
  CHECK(mcp.run("sleep 0.05")["exit_code"] == 0);
  CHECK(place.await_event({{"event", "tool_fail"}})["error_class"] == "tunnel_deadline");
}

TEST_CASE("log files are capped in size and in number") {
  const scratch place{"log.max_file_bytes = 4096"};
  server mcp{place};
  for (int count = 0; count < 200; ++count) mcp.call("runtime_status");
  mcp.finish();
  mcp.await_exit();

  int files = 0;
  for (const auto& file : fs::directory_iterator{place.state / "logs"}) {
    files += file.path().extension() == ".jsonl" ? 1 : 0;
    CHECK(file.file_size() <= 4096);
  }
  CHECK(files == 4);
}

TEST_CASE("signals that follow the end of input do not cut the shutdown short") {
  const scratch place;
  server mcp{place};
  mcp.run("true");
  mcp.close_input();
  for (int sent = 0; sent < 100'000 && is_alive(mcp.pid()); ++sent) ::kill(mcp.pid(), SIGTERM);
  CHECK(mcp.await_exit() == 0);
}
