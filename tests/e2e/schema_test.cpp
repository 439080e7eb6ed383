#include <regex>
#include <set>

#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// Holds a schema to the few keywords that every client keeps.
void check_plain(const json& schema) {
  static const std::set<std::string> keywords{"type",  "description", "properties", "required",
                                              "items", "enum",        "minimum"};
  for (const auto& entry : schema.items()) CHECK(keywords.count(entry.key()) == 1);
  REQUIRE(schema.at("type").is_string());
  if (schema["type"] == "array") check_plain(schema.at("items"));
  if (schema["type"] != "object") return;
  for (const auto& property : schema.at("properties")) check_plain(property);
}

std::map<std::string, json> tools_of(server& mcp) {
  const auto list = mcp.ask("tools/list").at("result");
  CHECK_FALSE(list.contains("nextCursor"));
  std::map<std::string, json> tools;
  for (const auto& tool : list.at("tools")) tools[tool.at("name")] = tool;
  REQUIRE_FALSE(tools.empty());
  return tools;
}

}  // namespace

TEST_CASE("every tool definition is one that real clients accept") {
  const scratch place;
  server mcp{place};
  const auto tools = tools_of(mcp);
  CHECK(tools.size() <= 40);
  for (const auto& [name, tool] : tools) {
    INFO(name);
    CHECK(std::regex_match(name, std::regex{"[A-Za-z0-9_-]{1,40}"}));
    CHECK(tool.at("inputSchema").dump().size() < 16'384);
    for (const auto* kind : {"inputSchema", "outputSchema"}) {
      if (!tool.contains(kind)) continue;
      CHECK(tool.at(kind).at("type") == "object");
      check_plain(tool.at(kind));
    }
  }
}

TEST_CASE("what a model is shown of all the tools fits in 16,000 bytes") {
  const scratch place;
  server mcp{place};

  auto shown = json::array();
  for (const auto& [name, tool] : tools_of(mcp)) {
    shown.push_back({{"name", name},
                     {"description", tool["description"]},
                     {"inputSchema", tool["inputSchema"]}});
  }

  CHECK(shown.dump().size() <= 16'000);
}

TEST_CASE("exactly the tools that change nothing say so") {
  const scratch place;
  server mcp{place};
  std::set<std::string> changing;
  for (const auto& [name, tool] : tools_of(mcp)) {
    if (!tool.at("annotations").at("readOnlyHint")) changing.insert(name);
  }
  CHECK(changing == std::set<std::string>{"shell_run", "job_start", "job_input", "job_cancel",
                                          "fs_write", "fs_edit", "fs_move", "fs_mkdir", "fs_delete",
                                          "fs_undo"});
}

TEST_CASE("what a client adds to every tool is taken, and is not listed") {
  const scratch place;
  server mcp{place};
  for (const auto& [name, tool] : tools_of(mcp)) {
    INFO(name);
    CHECK_THAT(mcp.call(name, {{"wait_for_previous", true}}).text, !has("wait_for_previous"));
    CHECK_THAT(tool.dump(), !has("wait_for_previous"));
  }
  CHECK(mcp.run("echo hi", {{"wait_for_previous", false}})["stdout"] == "hi\n");
}

TEST_CASE("a string is converted where the schema says so and the meaning is exact") {
  const scratch place;
  server mcp{place};
  CHECK(mcp.run(R"(printf "$A\r")",
                {{"timeout_ms", "9000"}, {"raw", "true"}, {"env", R"(["A=1"])"}})["stdout"] ==
        "1\r");
  CHECK(mcp.run("cat", {{"stdin", "[1]"}, {"timeout_ms", 9000.0}, {"cwd", nullptr}})["stdout"] ==
        "[1]");

  for (const auto& wrong : std::vector<json>{{{"timeout_ms", "30x"}},
                                             {{"timeout_ms", 1.5}},
                                             {{"timeout_ms", 0}},
                                             {{"timeout_ms", true}},
                                             {{"raw", "yes"}},
                                             {{"stdin", 30}},
                                             {{"env", {1}}},
                                             {{"env", std::string(100'000, '[')}},
                                             {{"on_timeout", "wait"}},
                                             {{"timeout", 5}}}) {
    const auto refused = mcp.run("true", wrong);
    CHECK(refused.error == "invalid_argument");
    CHECK_THAT(refused.text, has(wrong.begin().key()));
  }
  CHECK_THAT(mcp.call("shell_run").text, has("`command` is required"));
}

TEST_CASE("the knowledge profile offers no way to change anything") {
  const scratch place{"profile = 'broad-agent'"};
  server mcp{place, {.flags = {"--profile", "knowledge"}}};
  for (const auto& [name, tool] : tools_of(mcp))
    CHECK(tool.at("annotations").at("readOnlyHint") == true);
  for (const auto* absent : {"shell_run", "fs_write"})
    CHECK(mcp.ask("tools/call", {{"name", absent}})["error"]["code"] == -32602);
  CHECK(mcp.call("fs_tree")["entries"] == json::array());
  CHECK(mcp.call("runtime_status")["limits"]["max_concurrent"] == 8);
}

TEST_CASE("every wrong argument is named at once, with the right one where that is clear") {
  const scratch place;
  server mcp{place};

  CHECK_THAT(mcp.call("shell_run", {{"cmd", "ls"}, {"timeout", 1}, {"query", 1}, {"cwd", 1}}).text,
             has(R"(no arguments "cmd" (use `command`), "query", "timeout" (use `timeout_ms`).)"));
  CHECK_THAT(mcp.call("job_status", {{"id", "x"}, {"timeout", 1}}).text,
             has("(use `job_id`)") && has("(use `wait_ms`)"));
  CHECK_THAT(mcp.call("fs_edit", {{"file_path", "a"}, {"old_string", "a"}}).text,
             has("(use `path`)") && has("(use `edits`: [{old, new}])"));
  CHECK_THAT(mcp.call("fs_edit", {{"path", "a"}, {"edits", {{{"oldText", "a"}}}}}).text,
             has("Item 1") && has("(use `old`)"));
  CHECK_THAT(mcp.call("fs_move", {{"source", "a"}, {"destination", "b"}}).text,
             has("(use `path`)") && has("(use `to`)"));
  CHECK_THAT(mcp.call("fs_write", {{"append", true}}).text, has(R"((use `mode`: "append"))"));
  CHECK_THAT(mcp.call("fs_search", {{"pattern", "a"}, {"regex", true}}).text,
             has(R"(no argument "regex". )"));
  CHECK_THAT(mcp.run("true", {{"run_in_background", true}}).text, has("job_start"));
  CHECK_THAT(mcp.run("true", {{"env", {{"A", "1"}}}}).text, has(R"(["NAME=value"])"));

  json many;
  for (int count = 0; count < 1000; ++count) many[std::to_string(count)] = 1;
  CHECK(mcp.call("job_list", many).text.size() < 300);
}

TEST_CASE("the instructions say which tool waits for what") {
  const scratch place;
  server mcp{place};
  const auto hello = mcp.ask("initialize", {{"protocolVersion", "2025-06-18"},
                                            {"capabilities", json::object()},
                                            {"clientInfo", {{"name", "test"}, {"version", "1"}}}});
  CHECK_THAT(hello.dump(), has("waits for the end") && has("until waits for a line"));
}
