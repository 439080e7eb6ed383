#include <csignal>
#include <sstream>

#include "base/child.hpp"
#include "features/acp/tests/conversation.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("either side's end ends the other, and the terminals") {
  const std::string ending = GENERATE("editor", "agent", "signal");
  const scratch place{acp_on};
  allow(place);
  conversation talk{place, {}, "setsid sleep 300 & echo $$ $! >pids;"};
  const std::string job = talk.start("sleep 300")["terminalId"];
  talk.editor.send(request("turn", "session/prompt"));
  talk.agent.receive();
  pid_t agent = 0;
  pid_t child = 0;
  std::istringstream{place.read("pids")} >> agent >> child;
  REQUIRE(is_alive(child));

  if (ending == "editor") talk.editor.close_input();
  if (ending == "agent") ::kill(agent, SIGKILL);
  if (ending == "signal") ::kill(talk.editor.pid(), SIGTERM);

  CHECK_THAT(refusal_in(talk.editor.response_to("turn")),
             has(ending == "agent" ? "killed by SIGKILL" : "has ended"));
  CHECK(talk.editor.await_exit() == (ending == "agent" ? 1 : 0));
  CHECK(printed(place, {"jobs", "status", job})["state"] == "cancelled");
  CHECK(eventually([&] { return !is_alive(agent) && !is_alive(child); }));
}

TEST_CASE("a killed adapter's terminals end, and those that were queued never run") {
  const scratch place{acp_on + "jobs.max_running = 1"};
  allow(place);
  conversation talk{place};
  const std::string running = talk.start("touch began; sleep 300")["terminalId"];
  const std::string queued = talk.start("touch ran")["terminalId"];
  REQUIRE(eventually([&] { return place.has_file("began"); }));
  talk.editor.stop(SIGKILL);
  CHECK(eventually([&] {
    return printed(place, {"jobs", "status", running})["state"] == "cancelled";
  }));
  const server next{place, {"acp", "--", "cat"}, {}, -1};
  CHECK(eventually([&] {
    return printed(place, {"jobs", "status", queued})["state"] == "cancelled";
  }));
  CHECK_FALSE(place.has_file("ran"));
}

TEST_CASE("an agent that cannot start says why") {
  const scratch place{acp_on};
  const os::output_capture errors;
  server editor{place, {"acp", "--", "no-such-agent"}, {}, errors.fd()};
  CHECK(editor.await_exit() == 1);
  CHECK_THAT(errors.text(), has("no-such-agent: not found") && has("exit 127"));
  write_file(place.config,
             "governance.acp_adapter_enabled = true\nlimits.shutdown_grace_ms = 60000");
  CHECK(run_program(place, {"acp", "--", "sh", "-c", "cat; exit 3"}).status == 1);
}

TEST_CASE("an editor gets a dead agent's last messages however late it reads, unless it has left") {
  const scratch place{acp_on};
  const std::vector<std::string> flood{
      "acp", "--", "sh", "-c",
      R"(seq -f '{"jsonrpc":"2.0","method":"_n","params":[%.0f]}' 4000; echo $$ >pid; mv pid ended)"};
  const auto await_agent = [&] {
    REQUIRE(eventually(
        [&] { return place.has_file("ended") && !is_alive(std::stoi(place.read("ended"))); }));
    fs::remove(place.root / "ended");
  };
  server late{place, flood, {}, -1};
  await_agent();
  server stopped{place, flood, {}, -1};
  await_agent();

  server hung_up{place, flood, {}, -1};
  await_agent();

  hung_up.close_input();
  CHECK(stopped.stop(SIGTERM) == 0);
  CHECK(hung_up.await_exit() == 0);  // By then the first has waited longer.

  for (int count = 1; count <= 4000; ++count)
    REQUIRE(late.receive().value().at("params")[0] == count);
  CHECK(late.await_exit() == 0);
}
