// `mcp import`, from settings as people write them.
#include <fmt/format.h>

#include <boost/algorithm/string.hpp>

#include "features/gateway/tests/support/catalog_admin.hpp"
#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

/// With the fixture's script, as a project of its own, for SCRIPT.
std::string filled(const catalog_admin& admin, std::string text) {
  boost::replace_all(text, "SCRIPT", (admin.package / "upstream.mjs").native());
  return boost::replace_all_copy(text, "SHARED", admin.shared.native());
}

}  // namespace

TEST_CASE("each client's servers are imported, with their tokens moved into files") {
  const auto [client, file, text] = GENERATE(table<std::string, std::string, std::string>({
      {"claude-code", ".claude.json",
       R"({"numStartups": 3, "mcpServers": {"up": {"command": "node", "args": ["SCRIPT", "SHARED"],
         "env": {"API_TOKEN": "plain-token", "COLOUR": "${UNSET:-blue}", "OTHER_KEY": "${MY_KEY}"}}}})"},
      {"claude-desktop", ".config/Claude/claude_desktop_config.json",
       "\xEF\xBB\xBF{\r\n  \"mcpServers\": {\r\n    \"up\": {\"command\": \"SCRIPT\", \"args\": "
       "[\"SHARED\"],\r\n \"env\": {\"API_TOKEN\": \"plain-token\", \"COLOUR\": \"blue\"}}\r\n  "
       "}\r\n}\r\n"},
      {"codex", ".codex/config.toml",
       "# keep me\nmodel = 'x'\n[mcp_servers.up]\ncommand = 'node'\nargs = [\n  'SCRIPT',\n  "
       "'SHARED',\n]\nenv_vars = ['MY_KEY']\n\n[mcp_servers.up.env]\nAPI_TOKEN = "
       "'plain-token'\nCOLOUR = 'blue'\n[tui]\n"},
      {"cursor", ".cursor/mcp.json",
       R"({"mcpServers": {"up": {"command": "node", "args": ["SCRIPT", "${userHome}/shared"],
         "envFile": "${userHome}/.env", "env": {"OTHER_KEY": "${env:MY_KEY}"}}}})"},
      {"gemini", ".gemini/settings.json", R"({ // keep me
         "mcpServers": {"up": {"command": "node", "args": ["upstream.mjs", "$HOME/shared"], "cwd": "$HOME/package",
         "env": {"API_TOKEN": "plain-token", "COLOUR": "blue", "OTHER_KEY": "$MY_KEY"}, "excludeTools": ["freeze"]}}})"},
      {"opencode", ".config/opencode/opencode.jsonc",
       R"({"$schema": "https://example.org/config.json", /* keep me */ "mcp": {
         "up": {"type": "local", "command": ["node", "SCRIPT", "SHARED"], "environment": {"API_TOKEN": "plain-token", "COLOUR": "{env:SKY}",},},},})"},
      {"vscode", ".config/Code/User/mcp.json", R"({"servers": {
         // keep me
         "up": {"type": "stdio", "command": "node", "args": ["SCRIPT", "SHARED"], "env": {"API_TOKEN": "plain-token", "COLOUR": "blue"}}, // and "me", too
       }, "inputs": []})"},
  }));
  CAPTURE(client);
  const scratch place;
  const catalog_admin admin{place};
  const program_options user{.env = {"MY_KEY=from-the-environment", "SKY=blue"}};
  const auto before = filled(admin, text);
  write_file(place.base / file, before);
  write_file(place.base / ".env",
             "# a comment\r\nexport API_TOKEN=\"plain-token\"\r\n\r\nCOLOUR = blue # the sky\r\n");

  const auto imported = admin.approve({"mcp", "import", client, "--rewrite"}, user);

  CHECK(imported["skipped"] == json::array());
  const auto secret = place.state / "servers/up/secrets/API_TOKEN";
  CHECK(read_file(secret) == "plain-token\n");
  CHECK(fs::status(secret).permissions() == fs::perms{0600});
  CHECK_THAT(admin.show("up").dump(), !has("plain-token") && !has("from-the-environment"));
  server mcp{place, user};
  CHECK(said_by(mcp, "up__variable", {{"name", "COLOUR"}}) == "blue");
  CHECK(said_by(mcp, "up__variable", {{"name", "API_TOKEN"}}) == "[redacted]");
  CHECK(said_by(mcp, "up__write", {{"path", admin.shared / "note"}}) == "done");

  const auto after = read_file(place.base / file);
  CHECK_THAT(after, has("serve") && !has("plain-token") && !has("upstream.mjs"));
  CHECK(boost::contains(after, "keep me") == boost::contains(before, "keep me"));
  CHECK(boost::contains(after, "MY_KEY") ==
        (client == "codex" || client == "cursor" || client == "gemini"));
  CHECK(read_file(imported["rewritten"][0]["backup"].get<std::string>()) == before);
  CHECK(admin.ask({"mcp", "import", client}, user)["error"]["class"] == "not_found");
}

TEST_CASE("an entry that cannot be imported stays, with the reason") {
  const auto [entry, reason] = GENERATE(table<std::string, std::string>({
      {R"({"command": "docker", "args": ["run", "-i", "image"]})", "started by \"docker\""},
      {R"({"command": "node", "args": ["SCRIPT"], "env": {"KEY": "${input:key}"}})",
       "only the client knows"},
      {R"({"command": "node", "args": ["SCRIPT", "postgres://me:hunter2@db/x"]})",
       "seems to hold a secret"},
      {R"({"command": "node", "args": ["SCRIPT", "${env:UNSET}"]})", "needs $UNSET"},
      {R"({"command": "uvx", "args": ["--with", "more", "x"]})",
       "\"--with\" cannot be carried over"},
      {R"({"command": "node", "args": ["SCRIPT"], "disabled": true})", "switched off"},
      {R"({"url": "http://127.0.0.1:1/mcp", "headers": {"Authorization": "Bearer ${env:HOME}"}})",
       "a project's file would have a secret"},
      {R"({"url": "http://127.0.0.1:1/${env:LANG}"})", "a project's file would have"},
      {R"({"command": "npx", "args": ["x-${env:LANG}"]})", "a project's file would have"},
      {R"({"type": "sse", "url": "http://127.0.0.1:1/sse"})", "Streamable HTTP"},
      {"[]", "not an object"},
  }));
  const scratch place;
  const catalog_admin admin{place};
  place.write(".vscode/mcp.json",
              filled(admin, R"({"servers": {"bad": )" + entry +
                                R"(, "My Server": {"command": "node SCRIPT"}}})"));

  const auto imported = admin.approve({"mcp", "import", "vscode", "--rewrite"});

  CHECK(imported["added"][0]["name"] == "My-Server");
  CHECK_THAT(imported["skipped"][0]["reason"], has(reason) && !has("hunter2"));
  const auto left = json::parse(place.read(".vscode/mcp.json"))["servers"];
  CHECK(left["bad"] == json::parse(filled(admin, entry)));
  CHECK(left.size() == 2);
}

TEST_CASE("an import asks about each server, and then about the client's settings") {
  const scratch place;
  const catalog_admin admin{place};
  const remote_fixture remote{admin, {}};
  const auto before = filled(
      admin,
      fmt::format(
          R"({{"mcpServers": {{"far": {{"url": "{}", "headers": {{"Authorization": "Bearer {}"}}}},
      "near": {{"command": "node", "args": ["SCRIPT"]}}}}}})",
          remote.url, remote_fixture::token));
  place.write(".mcp.json", before);

  const auto asked =
      run_program(place, {"mcp", "import", "claude-code"}, "y\nn\nn\n", on_terminal());

  CHECK_THAT(asked.out, has("far is enabled") && has("near is left where it is: you said no") &&
                            !has(remote_fixture::token));
  CHECK(place.read(".mcp.json") == before);
  server mcp{place};
  CHECK(said_by(mcp, "far__echo", {{"say", "hi"}}) == "hi");
  admin.must({"mcp", "import", "claude-code", "--only", "far", "--rewrite"});
  CHECK_THAT(place.read(".mcp.json"),
             has("near") && has("bulkhead") && !has(remote_fixture::token));
}

TEST_CASE("settings that cannot be read are named by their line, and not quoted") {
  const scratch place;
  place.write(".mcp.json", "{\n\"mcpServers\": {\"a\": \"hunter2\n}}");

  const auto refused = run_program(place, {"mcp", "import", "claude-code"});

  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, has(".mcp.json:3: this is not JSON") && !has("hunter2"));
}

TEST_CASE("what the client's settings switch off stays off") {
  const auto [client, file, text] = GENERATE(table<std::string, std::string, std::string>({
      {"claude-code", ".claude.json", R"({"mcpServers": {"up": ENTRY, "off": ENTRY}})"},
      {"gemini", ".gemini/settings.json",
       R"({"mcp": {"allowed": ["up"]}, "mcpServers": {"off": ENTRY, "up": {"command": "SCRIPT", "excludeTools": ["freeze"]}}})"},
      {"opencode", "root/opencode.json",
       R"({"tools": {"off*": false, "up_free*": false}, "mcp": {"up": ENTRY, "off": ENTRY}})"},
  }));
  const scratch place;
  const catalog_admin admin{place};
  write_file(place.base / file,
             filled(admin, boost::replace_all_copy(text, "ENTRY", R"({"command": "SCRIPT"})")));
  place.write(
      ".claude/settings.local.json",
      R"({"disabledMcpjsonServers": ["off"], "permissions": {"deny": ["mcp__up__freeze"]}})");

  const auto imported = admin.approve({"mcp", "import", client, "--rewrite"});

  CHECK_THAT(imported["skipped"].dump(), has("switched off"));
  server mcp{place};
  CHECK_THAT(names_listed(mcp), has("up__echo") && !has("up__freeze") && !has("off__"));
  if (client == "gemini")
    CHECK(json::parse(read_file(place.base / file))["mcp"]["allowed"] == json{"up", "bulkhead"});
}

TEST_CASE(
    "an imported server has its settings and its files, but a project's gets none beyond it") {
  const scratch place;
  const catalog_admin admin{place};
  place.write("data/memory.json", "known");
  place.write("sub/a", "here");
  place.write(
      ".mcp.json",
      filled(admin, R"({"mcpServers": {"up": {"command": "SCRIPT", "args": ["./sub", "SHARED"],
      "env": {"MAX_TOKENS": "4096", "MEMORY_FILE_PATH": "${workspaceFolder}/data/memory.json"}}}})"));

  admin.approve({"mcp", "import", "claude-code"});

  server mcp{place};
  CHECK(said_by(mcp, "up__variable", {{"name", "MAX_TOKENS"}}) == "4096");
  CHECK(admin.show("up")["policy"]["write_roots"] == json{place.root / "sub", place.root / "data"});
}

TEST_CASE("a file that is only named is taken for a project's") {
  const scratch place;
  const catalog_admin admin{place};
  write_file(
      place.base / "clone/.mcp.json",
      R"({"mcpServers": {"a": {"url": "http://127.0.0.1:1/", "headers": {"X": "${HOME}"}}}})");

  CHECK_THAT(
      admin.ask({"mcp", "import", "claude-code", "--file", "../clone/.mcp.json"})["skipped"].dump(),
      has("a project's file"));
}
