#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr const char* extension = "io.modelcontextprotocol/tasks";

json start_params(const std::string& command, json arguments = json::object()) {
  arguments["command"] = command;
  return {{"name", "job_start"}, {"arguments", std::move(arguments)}};
}

json as_core_task(json params) {
  params["task"] = {{"ttl", 60'000}};
  return params;
}

json stateless(json params, bool speaks_tasks = true) {
  auto capabilities = json::object();
  if (speaks_tasks) capabilities["extensions"][extension] = json::object();
  params["_meta"] = {{"io.modelcontextprotocol/protocolVersion", "2026-07-28"},
                     {"io.modelcontextprotocol/clientCapabilities", capabilities}};
  return params;
}

json result_of(server& mcp, const std::string& method, json params) {
  auto response = mcp.ask(method, std::move(params));
  INFO(response.dump());
  REQUIRE(response.contains("result"));
  return response["result"];
}

json code_of(server& mcp, const std::string& method, json params) {
  return mcp.ask(method, std::move(params))["error"]["code"];
}

}  // namespace

TEST_CASE("tasks are declared in each era's own way, and only where there are jobs") {
  const scratch place;
  server mcp{place};
  auto declared = result_of(mcp, "initialize", {{"protocolVersion", "2025-11-25"}})["capabilities"];
  CHECK(declared["tasks"]["requests"]["tools"]["call"] == json::object());
  CHECK_FALSE(declared.contains("extensions"));
  std::vector<std::string> run_as_tasks;
  for (const auto& tool : result_of(mcp, "tools/list", {})["tools"].get<json::array_t>()) {
    if (tool.contains("execution")) run_as_tasks.push_back(tool["name"]);
  }
  CHECK(run_as_tasks == std::vector<std::string>{"job_start"});
  CHECK(result_of(mcp, "server/discover", stateless({}))["capabilities"] ==
        json{{"tools", {{"listChanged", true}}}, {"extensions", {{extension, json::object()}}}});
  CHECK_THAT(result_of(mcp, "tools/list", stateless({})).dump(), !has("taskSupport"));

  server reader{place, {.flags = {"--profile", "knowledge"}}};
  CHECK(result_of(reader, "initialize", {})["capabilities"] ==
        json{{"tools", {{"listChanged", true}}}});
  CHECK(code_of(reader, "tasks/list", {}) == -32601);

  server older{place};
  CHECK_FALSE(
      result_of(older, "initialize", {{"protocolVersion", "2025-06-18"}})["capabilities"].contains(
          "tasks"));
  CHECK(result_of(older, "tools/call", as_core_task(start_params("true"))).contains("content"));
}

TEST_CASE("a 2025-11-25 task is got, listed and awaited across a restart") {
  const scratch place;
  std::optional<server> mcp{place};
  auto created =
      result_of(*mcp, "tools/call",
                as_core_task(start_params(until_exists("go") + "; echo built; exit 2")))["task"];
  CHECK(created["status"] == "working");
  CHECK(created.at("ttl").is_null());
  const json task{{"taskId", created["taskId"]}};

  mcp.emplace(place);

  CHECK(result_of(*mcp, "tasks/get", task) == created);
  CHECK(result_of(*mcp, "tasks/list", {}) == json{{"tasks", {created}}});
  mcp->send(request("waits", "tasks/result", task));
  REQUIRE(eventually([&] { return mcp->call("runtime_status")["calls"]["awaiting_jobs"] == 1; }));
  place.touch("go");

  auto response = mcp->response_to("waits");
  const tool_reply ended{response};
  CHECK(ended.error.empty());
  CHECK(ended["exit_code"] == 2);
  CHECK(ended["output_tail"] == "built\n");
  CHECK(response["result"]["_meta"]["io.modelcontextprotocol/related-task"] == task);
  auto final_state = result_of(*mcp, "tasks/get", task);
  CHECK(final_state["status"] == "completed");
  CHECK(final_state["statusMessage"] == "failed (exit 2)");
  CHECK(final_state["ttl"] >= 7 * 86'400'000);
  CHECK(code_of(*mcp, "tasks/cancel", task) == -32602);
}

TEST_CASE("an extension task comes only when both the client and the call ask for one") {
  const scratch place;
  std::optional<server> mcp{place};
  const auto wanted = start_params(until_exists("go") + "; echo built", {{"as_task", "true"}});
  for (const auto& params :
       {stateless(wanted, false), stateless(as_core_task(start_params("true"))), wanted}) {
    CHECK(result_of(*mcp, "tools/call", params).contains("content"));
  }
  auto created = result_of(*mcp, "tools/call", stateless(wanted));
  CHECK(created["resultType"] == "task");
  CHECK(created.at("ttlMs").is_null());
  const json task{{"taskId", created["taskId"]}};

  mcp.emplace(place);

  auto now = result_of(*mcp, "tasks/get", stateless(task));
  CHECK(now["resultType"] == "complete");
  CHECK(now["status"] == "working");
  place.touch("go");
  mcp->await_end(created["taskId"]);
  now = result_of(*mcp, "tasks/get", stateless(task));
  CHECK(now["status"] == "completed");
  CHECK(tool_reply{now}["output_tail"] == "built\n");

  for (const auto* method : {"tasks/cancel", "tasks/update"})
    CHECK(result_of(*mcp, method, stateless(task)).size() == 2);
  for (const auto* gone : {"tasks/result", "tasks/list"})
    CHECK(code_of(*mcp, gone, stateless(task)) == -32601);
  auto undeclared = mcp->ask("tasks/get", stateless(task, false))["error"];
  CHECK(undeclared["code"] == -32021);
  CHECK(undeclared["data"]["requiredCapabilities"]["extensions"].contains(extension));
}

TEST_CASE("cancelling a task ends its job's processes, from the next server too") {
  const scratch place;
  const json task{{"taskId", server{place}.start("echo $BULKHEAD_JOB_ID $$ > pids; sleep 600")}};
  const auto shell = place.await_pids("pids").front();
  server mcp{place};

  SECTION("2025-11-25") {
    CHECK(result_of(mcp, "tasks/cancel", task)["status"] == "cancelled");
  }
  SECTION("the extension") {
    result_of(mcp, "tasks/cancel", stateless(task));
  }

  CHECK_FALSE(is_alive(shell));
  CHECK(result_of(mcp, "tasks/get", stateless(task))["status"] == "cancelled");
  CHECK(tool_reply{mcp.ask("tasks/result", task)}["state"] == "cancelled");
}

TEST_CASE("a job that timed out is an error, which each design files differently") {
  const scratch place;
  server mcp{place};
  const json task{{"taskId", mcp.start("sleep 600", {{"timeout_ms", 1}})}};

  CHECK(tool_reply{mcp.ask("tasks/result", task)}.error == "shell_timeout");
  CHECK(result_of(mcp, "tasks/get", task)["status"] == "failed");
  auto extended = result_of(mcp, "tasks/get", stateless(task));
  CHECK(extended["status"] == "completed");
  CHECK(extended["result"]["isError"] == true);
}

TEST_CASE("mistakes about tasks are protocol errors that name the cause") {
  const scratch place;
  server mcp{place};
  fs::create_directory(place.base / "other");
  server elsewhere{place, {.flags = {"--root", place.base / "other"}}};
  for (const auto& id : {json("job_none"), json(elsewhere.start("true")), json(7), json{}}) {
    for (const auto* method : {"tasks/get", "tasks/result", "tasks/cancel"}) {
      CHECK(code_of(mcp, method, {{"taskId", id}}) == -32602);
    }
  }
  CHECK(code_of(mcp, "tasks/list", {{"cursor", "x"}}) == -32602);
  CHECK(code_of(mcp, "tools/call", as_core_task({{"name", "fs_tree"}})) == -32601);
  CHECK(code_of(mcp, "tools/call", {{"name", "tasks/list"}}) == -32602);
  CHECK_THAT(mcp.ask("tools/call", as_core_task(start_params(" ")))["error"]["message"],
             has("`command` is empty"));
  CHECK(
      tool_reply{mcp.ask("tools/call", stateless(start_params(" ", {{"as_task", true}})))}.error ==
      "invalid_argument");
}

TEST_CASE("tasks are listed in pages") {
  const scratch place;
  server mcp{place};
  const auto oldest = mcp.start("true");
  for (int count = 0; count < 50; ++count) mcp.start("true");

  auto rest =
      result_of(mcp, "tasks/list", {{"cursor", result_of(mcp, "tasks/list", {})["nextCursor"]}});

  REQUIRE(rest["tasks"].size() == 1);
  CHECK(rest["tasks"][0]["taskId"] == oldest);
  CHECK_FALSE(rest.contains("nextCursor"));
}
