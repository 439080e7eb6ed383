#include <csignal>

#include "features/acp/tests/conversation.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

TEST_CASE("with the defaults ACP names its switch, and starts nothing") {
  const scratch place;
  const auto [status, out, err] = run_program(place, {"acp", "--", "touch", "ran"});
  CHECK(status == 1);
  CHECK(out.empty());
  CHECK_THAT(err, has("acp_adapter_enabled"));
  CHECK_FALSE(place.has_file("ran"));
  CHECK_THAT(run_program(place, {"acp", "policy", "--allow", "all"}).err,
             has("acp_adapter_enabled"));
  CHECK(printed(place, {"acp", "policy"})["allow"].empty());
}

TEST_CASE("a privileged event needs the policy, and then an approval that it uses up") {
  const auto [method, params] = GENERATE(table<std::string, std::string>(
      {{"terminal/create", R"({"command": "touch", "args": ["zebra"]})"},
       {"fs/write_text_file", R"({"path": "zebra", "content": ""})"}}));
  const scratch place{acp_on};
  conversation talk{place};
  const auto attempt = [&, name = method, text = params] {
    return talk.ask(name, json::parse(text));
  };
  CHECK_THAT(refusal_in(attempt()), has("no ACP policy"));
  allow(place, {"--allow", "permission_request"});
  CHECK_THAT(refusal_in(attempt()), has("does not allow"));
  allow(place, {"--allow", "Tool_Call,file_change"});
  const auto wanted = refusal_in(attempt());
  CHECK_FALSE(place.has_file("zebra"));

  approve_as_told(place, wanted);
  CHECK(attempt().contains("result"));
  CHECK(eventually([&] { return place.has_file("zebra"); }));
  CHECK(refusal_in(attempt()) == wanted);
  CHECK(talk.editor.stop(SIGTERM) == 0);
  CHECK(traces_of(place, "zebra").empty());
}

TEST_CASE("a standing policy lasts until it is changed or revoked") {
  const scratch place{acp_on};
  conversation talk{place};
  const auto create = [&](const std::string& line) {
    return refusal_in(talk.ask("terminal/create", {{"command", line}}));
  };
  const std::vector<std::string> flags{"--allow", "tool_call", "--command",
                                       "echo *",  "--command", "a | b"};
  allow(place, flags);
  allow(place, {"--approve"});
  for (const char* line : {"echo 1", "echo 2", "a | b"}) CHECK_THAT(create(line), has("none: "));
  for (const char* line : {"true", "echo; true", "echo $(true)", "echo a\ntrue"})
    CHECK_THAT(create(line), has("does not list"));
  CHECK_THAT(
      refusal_in(talk.ask(
          "terminal/create",
          R"json({"command": "echo 1", "env": [{"name": "BASH_ENV", "value": "x"}]})json"_json)),
      has("does not list"));
  allow(place, {"--allow", "tool_call"});
  allow(place, flags);
  CHECK_THAT(create("echo 1"), has("no approval"));
  for (int twice = 0; twice < 2; ++twice) allow(place, {"--approve"});
  printed(place,
          {"approval", "revoke", printed(place, {"acp", "policy"})["approvals"][0]["approval_id"]});
  CHECK_THAT(create("echo 1"), has("no approval"));
  allow(place, {"--allow", "all", "--approve", "--root", ".", "--root", "/usr"});
  CHECK_THAT(create("echo 1"), has("other roots"));
  CHECK_THAT(run_program(place, {"acp", "policy"}).err, has("other roots") && has("/usr"));
}

TEST_CASE("permission requests need the policy, and no disguise gets a request past it") {
  const scratch place{acp_on};
  conversation talk{place};
  CHECK_THAT(refusal_in(talk.ask("session/request_permission", json::object())),
             has("no ACP policy"));
  CHECK(talk.ask("fs/delete", json::object())["error"]["code"] == -32601);
  talk.agent.send(notification("terminal/create", {{"command", "true"}}));
  talk.agent.send(json::array({request(1, "terminal/create")}));
  talk.agent.send_bytes(
      R"({"jsonrpc":"2.0","method":"terminal/create","Method":"terminal/create","method":"_plain"})"
      "\n");
  CHECK(talk.editor.receive() == json{{"jsonrpc", "2.0"}, {"method", "_plain"}});

  allow(place, {"--allow", "permission_request"});
  talk.agent.send(request("p", "session/request_permission"));
  talk.editor.send(result(talk.editor.receive()->at("id"), {{"outcome", "yes"}}));
  CHECK(talk.agent.response_to("p")["result"]["outcome"] == "yes");
}

TEST_CASE("by default an agent's commands are confined and can be undone, and it is not") {
  const scratch place{acp_on};
  write_file(place.base / "outside", "private");
  place.write("work", "kept");
  allow(place);
  conversation talk{place, {}, "cat ../outside >seen;"};

  const auto terminal = talk.start("rm work; cat ~/outside; touch /usr/x .mcp.json");
  CHECK(talk.ask("terminal/wait_for_exit", terminal)["result"]["exitCode"] == 1);

  CHECK(place.read("seen") == "private");
  CHECK_THAT(talk.ask("terminal/output", terminal)["result"]["output"].get<std::string>(),
             !has("private") && !has("unsandboxed") && has("run it themselves") &&
                 has("[blocked: ") && has("bulkhead allow --write"));
  CHECK_FALSE(place.has_file("work"));
  CHECK(run_program(place, {"undo"}).status == 0);
  CHECK(place.read("work") == "kept");
}

TEST_CASE("without the sandbox an agent's commands reach all, under the same policy") {
  const scratch place{acp_on};
  write_file(place.base / "outside", "private");
  allow(place);
  conversation talk{place, {"--no-sandbox"}};
  CHECK(talk.ask("terminal/wait_for_exit", talk.start("cat ../outside"))["result"]["exitCode"] ==
        0);
}

TEST_CASE("the sandbox confines the agent and its terminals, under a policy of their own") {
  const scratch place{acp_on};
  write_file(place.base / "outside", "private");
  allow(place);
  conversation talk{place, {"--sandbox"}, "cat ../outside >seen 2>&1;"};
  CHECK_THAT(refusal_in(talk.ask("terminal/create", {{"command", "true"}})),
             has("no ACP policy") && has("--sandbox"));
  CHECK_THAT(place.read("seen"), has("No such file"));
  talk.editor.send(request(1, "initialize"));
  talk.agent.send(result(
      talk.agent.receive()->at("id"),
      R"({"protocolVersion": 1, "authMethods": [{"id": "key"}, {"type": "terminal"}]})"_json));
  CHECK(talk.editor.response_to(1)["result"]["authMethods"] == R"([{"id": "key"}])"_json);
  allow(place, {"--allow", "all", "--approve", "--sandbox"});
  CHECK(talk.ask("terminal/wait_for_exit", talk.start("cat ../outside"))["result"]["exitCode"] ==
        1);
}
