#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

json handshake(const std::string& revision) {
  return {{"protocolVersion", revision},
          {"capabilities", json::object()},
          {"clientInfo", {{"name", "test"}, {"version", "1"}}}};
}

json stateless(json params = json::object(), const std::string& revision = "2026-07-28") {
  params["_meta"] = {{"io.modelcontextprotocol/protocolVersion", revision},
                     {"io.modelcontextprotocol/clientCapabilities", json::object()}};
  return params;
}

json notification(const std::string& method, json params = json::object()) {
  return {{"jsonrpc", "2.0"}, {"method", method}, {"params", std::move(params)}};
}

const json echo{{"name", "shell_run"}, {"arguments", {{"command", "echo hi"}}}};

}  // namespace

TEST_CASE("each handshake revision is echoed, and any other gets the newest") {
  const scratch place;
  server mcp{place};
  for (const auto* revision : {"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"}) {
    auto result = mcp.ask("initialize", handshake(revision))["result"];
    CHECK(result["protocolVersion"] == revision);
    CHECK(result["capabilities"]["tools"].is_object());
    CHECK_THAT(result["instructions"].get<std::string>(), has("job_start"));
    mcp.send(notification("notifications/initialized"));
    CHECK(mcp.run("echo hi")["stdout"] == "hi\n");
  }
  for (const auto* revision : {"2026-07-28", "1999-01-01"}) {
    CHECK(mcp.ask("initialize", handshake(revision))["result"]["protocolVersion"] == "2025-11-25");
  }
}

TEST_CASE("calls need no handshake, and another handshake disturbs nothing") {
  const scratch place;
  server mcp{place};
  const auto job = mcp.start("sleep 600");
  const int pending = mcp.begin("shell_run", {{"command", until_exists("go")}});
  mcp.ask("initialize", handshake("2025-06-18"));
  mcp.ask("initialize", handshake("2025-06-18"));
  place.touch("go");
  CHECK(mcp.await(pending)["exit_code"] == 0);
  CHECK(mcp.status(job)["state"] == "running");
}

TEST_CASE("both eras share one pipe, and each request gets the form of its own") {
  const scratch place;
  server mcp{place};
  auto discovered = mcp.ask("server/discover", stateless())["result"];
  CHECK(discovered["supportedVersions"][0] == "2026-07-28");
  CHECK(discovered["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "bulkhead");
  CHECK(mcp.ask("initialize", handshake("2025-11-25")).contains("result"));

  auto listed = mcp.ask("tools/list", stateless())["result"];
  CHECK(listed["resultType"] == "complete");
  CHECK(listed["cacheScope"] == "private");
  CHECK(listed["ttlMs"] >= 0);
  auto with_handshake = mcp.ask("tools/list")["result"];
  for (auto& tool : with_handshake["tools"]) tool.erase("execution");
  CHECK(with_handshake == json{{"tools", listed["tools"]}});
  CHECK(mcp.ask("tools/call", stateless(echo))["result"]["resultType"] == "complete");
  CHECK_FALSE(mcp.ask("tools/call", echo)["result"].contains("resultType"));
}

TEST_CASE("a stateless request is held to the rules of its era") {
  const scratch place;
  server mcp{place};
  CHECK(mcp.ask("server/discover")["error"]["code"] == -32602);
  CHECK(mcp.ask("ping", stateless())["error"]["code"] == -32601);
  CHECK(mcp.ask("initialize", stateless())["error"]["code"] == -32601);
  auto unsupported = mcp.ask("tools/list", stateless({}, "2030-01-01"))["error"];
  CHECK(unsupported["code"] == -32022);
  CHECK(unsupported["data"]["requested"] == "2030-01-01");
  CHECK(unsupported["data"]["supported"].size() == 5);
}

TEST_CASE("ids keep their type, and a reused one is answered each time") {
  const scratch place;
  server mcp{place};
  for (const auto& id : {json(0), json("0"), json(0), json(-9007199254740993)}) {
    mcp.send(request(id, "ping"));
    CHECK(mcp.receive()->at("id").dump() == id.dump());
  }
  mcp.send(call_request(1, "shell_run", {{"command", until_exists("go") + "; echo slow"}}));
  mcp.send(call_request(1, "shell_run", {{"command", "echo quick"}}));
  CHECK(mcp.await(1)["stdout"] == "quick\n");
  place.touch("go");
  CHECK(mcp.await(1)["stdout"] == "slow\n");
}

TEST_CASE("no notification, response or cancelled request is ever answered") {
  const scratch place;
  server mcp{place};
  const int finished = mcp.begin("runtime_status");
  mcp.await(finished);
  const int running = mcp.begin("shell_run", {{"command", "echo $$ > pids; sleep 600"}});
  place.await_pids("pids");

  for (const auto& id : {json(running), json(running), json(finished), json("unknown"), json()})
    mcp.cancel(id);
  mcp.send(notification("notifications/cancelled", 7));
  mcp.send(notification("notifications/unheard_of"));
  mcp.send(notification("tools/call", echo));
  mcp.send({{"jsonrpc", "2.0"}, {"id", 5}, {"result", json::object()}});

  CHECK(mcp.finish().empty());
  CHECK(mcp.await_exit() == 0);
}

TEST_CASE("progress rises, goes only to a request that asked, and stops with the result") {
  const scratch place;
  server mcp{place};
  const json arguments{{"command", until_exists("go")}};
  mcp.send(call_request(1, "shell_run", arguments));
  mcp.send(request(
      2, "tools/call",
      {{"name", "shell_run"}, {"arguments", arguments}, {"_meta", {{"progressToken", "p"}}}}));

  const auto first = mcp.receive()->at("params");
  const auto second = mcp.receive()->at("params");
  CHECK(first["progressToken"] == "p");
  CHECK(second["progressToken"] == "p");
  CHECK(second["progress"] > first["progress"]);

  place.touch("go");
  while (mcp.receive()->value("id", 0) != 2) continue;
  mcp.run("sleep 1.2");  // Another report would have been due.
  for (const auto& message : mcp.finish()) CHECK(message["id"] == 1);
}

TEST_CASE("batches are served under 2025-03-26 alone") {
  const scratch place;
  server mcp{place};
  const auto batch =
      json::array({request(1, "tools/call", echo), notification("x"), request(2, "ping")});
  mcp.send(batch);
  CHECK(mcp.receive()->at("error")["code"] == -32600);

  mcp.ask("initialize", handshake("2025-03-26"));
  mcp.send(json::array({notification("x")}));
  mcp.send(batch);
  const auto replies = *mcp.receive();
  REQUIRE(replies.size() == 2);
  CHECK(replies[0]["id"] == 2);
  CHECK(tool_reply{replies[1]}["stdout"] == "hi\n");
}

TEST_CASE("a bad message gets a clear error with its id if it has one, and the next is served") {
  const auto ping_with = [](const std::string& value) {
    return R"({"jsonrpc":"2.0","method":"ping","params":{"x":)" + value + R"(},"id":9})";
  };
  std::string many_values = "[0";
  for (int count = 0; count < 200'000; ++count) many_values += ",0";
  struct example {
    std::string line;
    int code;
    json id;
    std::string hint;
  };
  const scratch place;
  server mcp{place};
  for (const auto& [line, code, id, hint] : std::vector<example>{
           {"not json", -32700, {}, "Invalid JSON"},
           {R"({"jsonrpc":"2.0","id":9,"method":)", -32700, {}, "Invalid JSON"},
           {ping_with("\"\xff\""), -32700, 9, "UTF-8"},
           {ping_with("1e999"), -32700, 9, "overflow"},
           {ping_with('"' + std::string(17 << 20, 'x') + '"'), -32600, 9, "max_request_bytes"},
           {ping_with(std::string(127, '[') + std::string(127, ']')), -32600, 9, "128"},
           {std::string(5'000'000, '['), -32600, {}, "128"},
           {ping_with(many_values + "]"), -32600, 9, "values"},
           {"42", -32600, {}, "object"},
           {R"({"jsonrpc":"2.0","id":null,"method":"ping"})", -32600, {}, "id"},
           {R"({"id":9,"method":"ping"})", -32600, 9, "jsonrpc"},
           {R"({"jsonrpc":"2.0","id":9})", -32600, 9, "method"},
           {request(9, "no/such").dump(), -32601, 9, "no/such"},
           {request(9, "ping", {1}).dump(), -32602, 9, "params"},
           {request(9, "tools/list", {{"cursor", "x"}}).dump(), -32602, 9, "cursor"},
           {request(9, "tools/call").dump(), -32602, 9, "name"},
           {call_request(9, "shell_run", "ls").dump(), -32602, 9, "arguments"},
           {call_request(9, "no_such_tool").dump(), -32602, 9, "shell_run"},
       }) {
    INFO(line.substr(0, 80));
    mcp.send_bytes(line + '\n');
    auto reply = *mcp.receive();
    CHECK(reply.contains("id") == !id.is_null());
    CHECK(reply["id"] == id);
    CHECK(reply["error"]["code"] == code);
    CHECK_THAT(reply["error"]["message"].get<std::string>(), has(hint));
  }
  mcp.send_bytes(ping_with(std::string(126, '[') + std::string(126, ']')) + '\n');
  CHECK(mcp.receive()->contains("result"));
}
