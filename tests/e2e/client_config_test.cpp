#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

json entry_for(const scratch& place, const std::string& client, const char* key,
               const program_options& options = {}) {
  const auto printed = run_program(place, {"client-config", client}, {}, options);
  REQUIRE(printed.status == 0);
  if (client != "codex") return json::parse(printed.out).at(key).at("bulkhead");
  place.write("config.toml", printed.out);
  const auto as_json = shell(place,
                             "/usr/bin/python3 -c 'import json, sys, tomllib; "
                             "print(json.dumps(tomllib.load(sys.stdin.buffer)))' < config.toml");
  return json::parse(as_json).at(key).at("bulkhead");
}

}  // namespace

TEST_CASE("each client's entry starts the same server from another folder") {
  const auto [client, key] =
      GENERATE(table<std::string, const char*>({{"claude-code", "mcpServers"},
                                                {"Claude Desktop", "mcpServers"},
                                                {"codex", "mcp_servers"},
                                                {"cursor", "mcpServers"},
                                                {"VS Code", "servers"},
                                                {"gemini-cli", "mcpServers"}}));
  const scratch place{"limits.mailbox = 7"};
  const std::string odd = "a \"b\" \\ 'é' %s";
  fs::create_directory(place.root / odd);

  const auto entry =
      entry_for(place, client, key, {.flags = {"--root", odd, "--profile", "Knowledge"}});

  place.write("entry.json", entry.dump());
  place.write("requests",
              call_request(1, "runtime_status").dump() + '\n' + request(2, "initialize").dump());
  const auto replies =
      shell(place,
            "/usr/bin/python3 -c 'import json, os; entry = json.load(open(\"entry.json\")); "
            "os.chdir(\"/\"); os.execve(entry[\"command\"], [\"bulkhead\"] + entry[\"args\"], {})' "
            "< requests");
  CHECK_THAT(replies, has(R"("mailbox":7)") && has(R"("profile":"knowledge")") &&
                          has(place.root.string() + R"(/a \"b\" \\ 'é' %s.)"));
}

TEST_CASE("with no root given, each client gets the one that suits it") {
  const scratch place;
  CHECK(entry_for(place, "vscode", "servers")["args"].back() == "${workspaceFolder}");
  CHECK(entry_for(place, "claude-desktop", "mcpServers")["args"].back() == place.root.string());
  CHECK_THAT(entry_for(place, "claude-code", "mcpServers").dump(), !has("--root"));
  write_file(place.config, "roots = ['root']");
  CHECK_THAT(entry_for(place, "vscode", "servers").dump(), !has("--root"));
}

TEST_CASE("Codex is told which variables to pass, and never their values") {
  const scratch place{"shell = {pass_env = ['NPM_TOKEN', 'AWS_*'], secret_env = {A = 'env:FROM'}}"};
  const auto entry = entry_for(place, "codex", "mcp_servers", {.env = {"FROM=hidden"}});
  CHECK(entry["env_vars"] == json{"FROM", "NPM_TOKEN"});
  CHECK_THAT(entry.dump(), !has("hidden"));
}

TEST_CASE("client-config refuses an unknown client, and a path that the client would expand") {
  const scratch place;
  CHECK_THAT(run_program(place, {"client-config", "claude"}).err,
             has("claude-code, claude-desktop"));
  fs::create_directory(place.root / "${HOME}");
  CHECK(run_program(place, {"client-config", "cursor", "--root", "${HOME}"}).status == 2);
}
