#include "features/acp/tests/conversation.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("a terminal is a job, and the editor sees its output") {
  const scratch place{acp_on};
  allow(place);
  conversation talk{place, {"--no-sandbox"}};
  fs::create_directory(place.root / "sub");
  talk.editor.send(request(1, "session/new", {{"cwd", place.root / "sub"}}));
  talk.agent.send(result(talk.agent.receive()->at("id"), {{"sessionId", "s1"}}));
  talk.editor.response_to(1);
  const auto made =
      talk.start("bash", {{"args",
                           {"-c", "echo \"$X ${PWD##*/} \"'```'\n" + until_exists("go") +
                                      "; printf 'h\xC3\xA9\xC3\xA9'; exit 3"}},
                          {"env", {{{"name", "X"}, {"value", "$x"}, {"_meta", 1}}}},
                          {"outputByteLimit", 3}});
  talk.agent.send(notification(
      "session/update",
      {{"sessionId", "s1"},
       {"update",
        {{"sessionUpdate", "tool_call"},
         {"toolCallId", "c1"},
         {"content", {{{"type", "terminal"}, {"terminalId", made["terminalId"]}}}}}}}));
  CHECK(talk.update_with("c1")["content"][0]["type"] == "content");
  CHECK(talk.update_with("$x sub")["content"][0]["content"]["text"] == "````\n$x sub ```\n````");

  place.touch("sub/go");
  CHECK(talk.ask("terminal/wait_for_exit", made)["result"] ==
        json{{"exitCode", 3}, {"signal", nullptr}});
  const auto output = talk.ask("terminal/output", made)["result"];
  CHECK(output["output"] == "\xC3\xA9");
  CHECK(output["truncated"] == true);
  CHECK(talk.update_with("h\xC3\xA9\xC3\xA9")["sessionUpdate"] == "tool_call_update");
  CHECK(printed(place, {"jobs", "status", made["terminalId"]})["exit_code"] == 3);
  CHECK(talk.ask("terminal/output",
                 {{"sessionId", "other"}, {"terminalId", made["terminalId"]}})["error"]["code"] ==
        -32002);
  talk.agent.send(notification(
      "session/update",
      {{"sessionId", "s1"}, {"update", {{"toolCallId", "c1"}, {"content", json::array()}}}}));
  CHECK(talk.ask("terminal/release", made)["result"] == json::object());
  CHECK(talk.ask("terminal/output", made)["error"]["code"] == -32002);
  CHECK_THAT(refusal_in(talk.ask("terminal/create", {{"command", "true"}, {"cwd", "/usr"}})),
             has("outside the roots"));
  CHECK_THAT(json(talk.editor.finish()).dump(), !has("execute"));
}

TEST_CASE("a wait can be cancelled, a kill ends the tree, and an unembedded terminal is shown") {
  const scratch place{acp_on};
  allow(place);
  conversation talk{place, {"--no-sandbox"}};
  auto made = talk.start("setsid sleep 300 & echo $! >pid; wait");
  CHECK(talk.update_with("sleep 300")["kind"] == "execute");
  made["sessionId"] = "s1";
  talk.agent.send(request("w", "terminal/wait_for_exit", made));
  talk.agent.send(notification("$/cancel_request", {{"requestId", "w"}}));
  CHECK(talk.agent.response_to("w")["error"]["code"] == -32800);
  REQUIRE(eventually([&] { return place.read("pid").ends_with('\n'); }));

  CHECK(talk.ask("terminal/kill", made)["result"] == json::object());
  CHECK_FALSE(is_alive(std::stoi(place.read("pid"))));
  CHECK(talk.ask("terminal/output", made)["result"]["exitStatus"]["signal"] == "SIGTERM");
  CHECK(talk.update_with("failed")["toolCallId"] == made["terminalId"]);
}

TEST_CASE("output that swells in JSON is cut to fit an event") {
  const scratch place{acp_on};
  allow(place);
  conversation talk{place};
  const auto made = talk.start(R"(head -c 70000 /dev/zero | tr '\0' '\1'; echo end)");
  talk.ask("terminal/wait_for_exit", made);
  const auto output = talk.ask("terminal/output", made).at("result");
  CHECK(output["truncated"] == true);
  CHECK(output["output"].get<std::string>().ends_with("end\n"));
}
