// Calls that take long, or wait for the user.
#include <fmt/format.h>

#include <csignal>

#include "features/gateway/tests/support/catalog_admin.hpp"
#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const std::string as_job = every_tool + "limits = {timeout_ms = 50, job_timeout_ms = 600000}\n";

std::string job_of(const json& result) {
  return result.at("_meta").at("bulkhead/job_id");
}

json asked_in_handshake(server& mcp, const json& answer) {
  mcp.ask("initialize",
          {{"protocolVersion", "2025-11-25"}, {"capabilities", {{"elicitation", json::object()}}}});
  const auto id = mcp.begin("up__ask", {{"message", "Which colour?"}});
  const auto question = next_notice(mcp);
  mcp.send({{"jsonrpc", "2.0"}, {"id", question["id"]}, {"result", answer}});
  return {question["params"], mcp.response_to(id)["result"]};
}

json asked_statelessly(server& mcp, const json& answer) {
  auto call = stateless(call_request("first", "up__ask", {{"message", "Which colour?"}}));
  call["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = {
      {"elicitation", json::object()}};
  mcp.send(call);
  const auto wanted = mcp.response_to("first")["result"];
  const auto request = wanted.at("inputRequests").items().begin();
  call["id"] = "again";
  call["params"].update(
      {{"requestState", wanted["requestState"]}, {"inputResponses", {{request.key(), answer}}}});
  mcp.send(call);
  return {request.value()["params"], mcp.response_to("again")["result"]};
}

}  // namespace

TEST_CASE("a long call goes on as a job, whose output is its result") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(), as_job);
  server mcp{place};
  const bool is_error = GENERATE(false, true);
  const json result{{"content", {{{"type", "text"}, {"text", "at last"}}}}, {"isError", is_error}};

  const auto id =
      job_of(relay(mcp, "up__await", {{"path", admin.shared / "go"}, {"result", result}}));

  CHECK(mcp.status(id)["state"] == "running");
  write_file(admin.shared / "go", "");
  CHECK(mcp.await_end(id)["state"] == (is_error ? "failed" : "completed"));
  mcp.finish();
  server next{place};
  CHECK(next.output(id) == "at last\n");
  CHECK(text_in(next.ask("tasks/result", {{"taskId", id}})["result"]).find("at last") !=
        std::string::npos);
}

TEST_CASE("cancelling such a job cancels the call, from any server") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(), as_job);
  server mcp{place};
  const auto seen = [&] {
    const auto result = relay(mcp, "up__seen");
    if (!result.contains("_meta")) return json::parse(text_in(result));
    mcp.await_end(job_of(result));
    return json::parse(mcp.output(job_of(result)));
  };
  seen();
  const auto id = job_of(relay(mcp, "up__wait"));

  CHECK(server{place}.call("job_cancel", {{"job_id", id}})["state"] == "cancelled");

  CHECK(eventually([&] { return seen()["cancellations"] == 1; }));
}

TEST_CASE("such a job ends with its server, its limit or its revision") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto how = GENERATE(as<std::string>{}, "stop", "kill", "withdraw", "limit");
  CAPTURE(how);
  admin.enable(
      admin.manifest(),
      how == "limit" ? every_tool + "limits = {timeout_ms = 50, job_timeout_ms = 3000}\n" : as_job);
  server mcp{place};
  const auto id = job_of(relay(mcp, "up__wait"));

  if (how == "stop") mcp.finish();
  if (how == "kill") mcp.stop(SIGKILL);
  if (how == "withdraw") admin.must({"mcp", "remove", "up"});

  server other{place};
  const auto ended = other.await_end(id);
  CHECK(ended["state"] != "completed");
  if (how == "stop") CHECK_THAT(ended.text, has("the server that relayed this call has stopped"));
  if (how == "kill") CHECK(ended["state"] == "lost");
  if (how == "withdraw") CHECK_THAT(other.output(id), has("withdrawn"));
  if (how == "limit") CHECK_THAT(other.output(id), has("limits.job_timeout_ms"));
}

TEST_CASE("a person's own call waits, since a job would end with their command") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(),
               every_tool + "limits = {timeout_ms = 1, job_timeout_ms = 600000}\n");

  CHECK(run_program(place, {"call", "up__echo", "say=hi"}).out == "hi\n");
}

TEST_CASE("a time-out names its setting") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest(), every_tool + "limits.timeout_ms = 1\n");
  server mcp{place};

  CHECK_THAT(said_by(mcp, "up__wait"),
             has("limits.timeout_ms") && has("bulkhead mcp update up --timeout"));
}

TEST_CASE("a server's question reaches the user under its name, in every pair of eras") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const bool is_remote = GENERATE(false, true);
  const auto flags = GENERATE(std::vector<std::string>{}, std::vector<std::string>{"--stateless"});
  CAPTURE(is_remote, flags);
  std::optional<remote_fixture> remote;
  is_remote ? remote.emplace(admin, flags).enable() : admin.enable(admin.manifest("up", flags));
  server mcp{place};
  CHECK(said_by(mcp, "up__ask", {{"message", "Anybody?"}}) == R"({"action":"cancel"})");

  for (const auto ask : {asked_in_handshake, asked_statelessly}) {
    for (const auto& answer : {json{{"action", "accept"}, {"content", {{"colour", "red"}}}},
                               json{{"action", "decline"}}}) {
      const auto both = ask(mcp, answer);
      CHECK(both[0]["message"] == "The outside server \"up\" asks: Which colour?");
      CHECK(both[0]["requestedSchema"]["properties"].contains("colour"));
      CHECK(json::parse(text_in(both[1])) == answer);
    }
  }
}

TEST_CASE("a question is withdrawn with its call") {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};
  mcp.ask("initialize",
          {{"protocolVersion", "2025-11-25"}, {"capabilities", {{"elicitation", json::object()}}}});

  for (int round = 0; round < 12; ++round) {  // More than may be open at once.
    const auto id = mcp.begin("up__ask", {{"message", "Well?"}});
    const auto question = next_notice(mcp);
    REQUIRE(question["method"] == "elicitation/create");
    mcp.cancel(id);
    CHECK(next_notice(mcp)["params"]["requestId"] == question["id"]);
  }
}

TEST_CASE("a user's answer gets through when no more calls may wait") {
  const scratch place{"limits.max_waiters = 1\n" + execution_on};
  const catalog_admin admin{place};
  admin.enable(admin.manifest());
  server mcp{place};

  const auto asked =
      asked_in_handshake(mcp, {{"action", "accept"}, {"content", {{"colour", "green"}}}});

  CHECK_THAT(text_in(asked[1]), has("green"));
}
