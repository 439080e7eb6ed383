// The test is both the editor and, through two FIFOs, the agent.
#include <sys/stat.h>

#include <csignal>
#include <sstream>

#include "base/child.hpp"
#include "base/digest.hpp"
#include "governance/audit.hpp"
#include "support/cli_json.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string acp_on =
    "governance.acp_adapter_enabled = true\nlimits.shutdown_grace_ms = 200\n";

json notification(const std::string& method, json params) {
  return {{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}};
}

json result(const json& id, json value) {
  return {{"jsonrpc", "2.0"}, {"id", id}, {"result", std::move(value)}};
}

std::string refusal_in(const json& response) {
  return response.value("/error/message"_json_pointer, "none: " + response.dump());
}

void allow(const scratch& place, std::vector<std::string> flags = {"--allow", "all", "--approve"}) {
  flags.insert(flags.begin(), {"acp", "policy", "--reason", "trusted"});
  printed(place, flags);
}

struct conversation {
  explicit conversation(const scratch& place, std::vector<std::string> flags = {},
                        const std::string& prelude = {})
      : agent(fifo(place, "from_agent"), fifo(place, "to_agent")),
        editor(place,
               {"acp", "--", "sh", "-c",
                prelude + "exec 3<&0; cat <&3 >to_agent & exec cat from_agent"},
               {.flags = std::move(flags)}, -1) {}

  static os::descriptor fifo(const scratch& place, const char* name) {
    ::mkfifo((place.root / name).c_str(), 0600);
    return os::open_file(place.root / name, O_RDWR);
  }

  json ask(const std::string& method, json params) {
    params.emplace("sessionId", "s1");
    return agent.ask(method, std::move(params));
  }

  json start(const std::string& command, json params = json::object()) {
    params["command"] = command;
    const auto created = ask("terminal/create", std::move(params));
    if (!created.contains("result")) throw std::runtime_error{created.dump()};
    return created["result"];
  }

  json update_with(const std::string& text) {
    for (;;) {
      if (const auto message = editor.receive().value();
          message.dump().find(text) != std::string::npos)
        return message["params"]["update"];
    }
  }

  server agent;
  server editor;
};

}  // namespace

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

TEST_CASE("messages pass both ways, and only their hashes are kept") {
  const scratch place{acp_on};
  conversation talk{place};
  talk.editor.send(
      request(0, "initialize", {{"protocolVersion", 2}, {"clientCapabilities", {{"_meta", 1}}}}));
  CHECK(talk.agent.receive()->at("params") == R"({"protocolVersion": 1, "clientCapabilities":
      {"_meta": 1, "terminal": true, "fs": {"readTextFile": true, "writeTextFile": true}}})"_json);
  talk.agent.send(request(0, "_zebra/method"));
  talk.agent.send(result(0, {{"protocolVersion", 1}}));
  CHECK(talk.editor.receive() == request(0, "_zebra/method"));
  CHECK(talk.editor.receive() == result(0, {{"protocolVersion", 1}}));
  const auto secret = notification("session/update", {{"text", "zebra\nAKIAABCDEFGHIJKLMNOP"}});
  talk.agent.send(secret);
  CHECK(talk.editor.receive() == secret);
  talk.editor.finish();
  CHECK(talk.editor.await_exit() == 0);

  const auto events = printed(place, {"audit", "list"})["events"];
  REQUIRE(events.size() == 4);
  CHECK(events[0]["details"]["secret_detected"] == false);
  CHECK(events[1]["details"]["kind"] == "other");
  auto last = events[3]["details"];
  last.erase("run");
  CHECK(last == json{{"kind", "session/update"},
                     {"sequence", 4},
                     {"payload_sha256", hash_of(secret["params"])},
                     {"secret_detected", true},
                     {"redacted", true}});
  CHECK(traces_of(place, "zebra").empty());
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

TEST_CASE("an oversize event is an error for whoever waits, and the session goes on") {
  const scratch place{acp_on};
  conversation talk{place};
  const json large{{"text", std::string(std::size_t{256} * 1024, 'x')}};
  CHECK_THAT(refusal_in(talk.editor.ask("session/prompt", large)), has("262144"));
  talk.editor.send(request(7, "session/prompt"));
  CHECK(talk.agent.receive()->at("id") == 7);
  talk.agent.send(request(7, "_ask", large));
  CHECK_THAT(refusal_in(talk.agent.response_to(7)), has("262144"));
  talk.agent.send(notification("_fine", {{"n", 1}}));
  talk.agent.send(result(7, large));
  CHECK(talk.editor.receive()->at("method") == "_fine");
  CHECK_THAT(refusal_in(talk.editor.response_to(7)), has("262144"));
}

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

TEST_CASE("file requests are held to the roots, and damage nothing") {
  const scratch place{acp_on};
  allow(place);
  conversation talk{place};
  const auto read = [&](json params) { return talk.ask("fs/read_text_file", std::move(params)); };
  place.write("a", "\xEF\xBB\xBFone\r\ntwo\r\nthree");
  CHECK(read({{"path", place.root / "a"}, {"line", 2}, {"limit", 1}})["result"] ==
        json{{"content", "two\r\n"}});
  const auto whole = read({{"path", place.root / "a"}})["result"]["content"].get<std::string>();
  CHECK(talk.ask("fs/write_text_file", {{"path", place.root / "a"},
                                        {"content", whole + "!"}})["result"] == json::object());
  CHECK(place.read("a") == "\xEF\xBB\xBFone\r\ntwo\r\nthree!");

  place.write("latin", "caf\xE9");
  place.write("large", numbered_lines(1, 100'000));
  CHECK_THAT(refusal_in(read({{"path", "latin"}})), has("not UTF-8"));
  CHECK_THAT(refusal_in(read({{"path", "large"}})), has("`limit`"));
  CHECK(read({{"path", "absent"}})["error"]["code"] == -32002);
  write_file(place.base / "outside", "kept");
  fs::create_symlink(place.base / "outside", place.root / "link");
  for (const char* path : {"link", "../outside"}) {
    CHECK_THAT(refusal_in(read({{"path", path}})), has("outside the roots"));
    CHECK_THAT(refusal_in(talk.ask("fs/write_text_file", {{"path", path}, {"content", ""}})),
               has("outside the roots"));
  }
  CHECK(read_file(place.base / "outside") == "kept");
}

TEST_CASE("an agent reads no secret, and what it writes back keeps the secret and the encoding") {
  const scratch place{"shell.secret_env.TOKEN = 'file:token'\n" + acp_on};
  write_private(place.base / "token", "hunter2-hunter3");
  allow(place);
  shell(place, "echo 'clé=hunter2-hunter3' | iconv -f UTF-8 -t UTF-16 > env");
  conversation talk{place};

  CHECK(talk.ask("fs/read_text_file", {{"path", "~/root/env"}})["result"]["content"] ==
        "clé=[redacted]\n");
  talk.ask("fs/write_text_file", {{"path", "~/root/env"}, {"content", "clé=[redacted]\nmore"}});

  CHECK(shell(place, "iconv -f UTF-16 -t UTF-8 env") == "clé=hunter2-hunter3\nmore");
}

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

TEST_CASE("a flood arrives whole and in order, and every event is recorded") {
  const scratch place{acp_on};
  server editor{
      place,
      {"acp", "--", "seq", "-f", R"({"jsonrpc":"2.0","method":"_n","params":[%.0f]})", "12000"},
      {},
      -1};
  int count = 0;
  while (const auto message = editor.receive()) {
    if (message->at("params")[0] == count + 1) ++count;
  }
  CHECK(count == 12'000);
  CHECK(editor.await_exit() == 0);
  CHECK(printed(place, {"audit", "verify"})["events"] == 12'000);
}

TEST_CASE("a flood waits for an audit that is behind, and readers take no event twice") {
  const scratch place{acp_on};
  const registry store{state_folder{place.state}};
  auto lock = std::make_optional(store.write());
  // The agent stays, since an editor has only a few seconds to read what a dead one left.
  const auto* agent = R"(seq -f '{"jsonrpc":"2.0","method":"_n","params":[%.0f]}' 25000; cat)";
  server editor{place, {"acp", "--", "sh", "-c", agent}, {}, -1};
  for (int count = 1; count <= 25'000; ++count) {
    REQUIRE(editor.receive().value().at("params")[0] == count);
    if (count == 10'000) lock.reset();
    if (!lock && count % 2500 == 0) CHECK(list_audit(store, 1).at(0)["sequence"] >= count);
  }
  CHECK(editor.finish().empty());
  CHECK(editor.await_exit() == 0);
  CHECK(fs::is_empty(store.journals()));
  CHECK(printed(place, {"audit", "verify"})["events"] == 25'000);
}

TEST_CASE("an adapter that is killed has recorded all that it served or passed on") {
  const scratch place{acp_on};
  allow(place);
  place.write("a", "text");
  conversation talk{place};
  for (int id = 0; id < 10; ++id) {
    REQUIRE(talk.ask("fs/read_text_file", {{"path", place.root / "a"}}).contains("result"));
    talk.agent.send(request(id, "session/request_permission", {{"sessionId", "s1"}}));
    REQUIRE(talk.editor.receive()->at("id") == id);
  }

  talk.editor.stop(SIGKILL);

  const auto events = printed(place, {"audit", "list", "--all"})["events"];
  CHECK(std::count_if(events.begin(), events.end(),
                      [](const json& each) { return each["what"] == "acp_event"; }) == 30);
}
