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
                                                {"gemini-cli", "mcpServers"},
                                                {"OpenCode", "mcp"}}));
  const scratch place{"limits.mailbox = 7"};
  const std::string odd = "a \"b\" \\ 'é' %s";
  fs::create_directory(place.root / odd);

  const auto entry =
      entry_for(place, client, key, {.flags = {"--root", odd, "--profile", "Knowledge"}});

  auto words = entry["command"];
  if (words.is_string()) {
    words = entry["args"];
    words.insert(words.begin(), entry["command"]);
  }
  place.write("words.json", words.dump());
  place.write("requests",
              call_request(1, "runtime_status").dump() + '\n' + request(2, "initialize").dump());
  const auto replies =
      shell(place,
            "/usr/bin/python3 -c 'import json, os; words = json.load(open(\"words.json\")); "
            "os.chdir(\"/\"); os.execve(words[0], words, {})' < requests");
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

TEST_CASE("a client that withholds variables is told which to pass, and never their values") {
  const scratch place{
      "shell = {pass_env = ['NPM_TOKEN', 'AWS_*'], "
      "secret_env = {A = 'env:FROM', B = 'env:FROM', C = 'credential:c'}}"};
  const program_options options{.env = {"FROM=hidden"}};

  CHECK(entry_for(place, "codex", "mcp_servers", options)["env_vars"] ==
        json{"CREDENTIALS_DIRECTORY", "FROM", "NPM_TOKEN"});
  CHECK(entry_for(place, "gemini", "mcpServers", options)["env"] ==
        json{{"CREDENTIALS_DIRECTORY", "${CREDENTIALS_DIRECTORY}"},
             {"FROM", "${FROM}"},
             {"NPM_TOKEN", "${NPM_TOKEN}"}});
  CHECK(entry_for(place, "cursor", "mcpServers", options)["env"]["FROM"] == "${env:FROM}");
  for (const auto* client : {"codex", "gemini", "cursor", "opencode", "claude-desktop"}) {
    const auto printed = run_program(place, {"client-config", client}, {}, options);
    CHECK_THAT(printed.out + printed.err, has("$FROM, $NPM_TOKEN") && !has("hidden"));
  }
}

TEST_CASE("what lets a headless client run commands is advice, and not in the entry") {
  const auto [client, setting] = GENERATE(table<std::string, std::string>(
      {{"codex", "default_tools_approval_mode"}, {"gemini", R"("trust")"}}));
  const auto printed = run_program(scratch{}, {"client-config", client});
  CHECK_THAT(printed.err, has(setting));
  CHECK_THAT(printed.out, has("serve") && !has(setting));
}

TEST_CASE("client-config refuses an unknown client, and a path that the client would expand") {
  const scratch place;
  CHECK_THAT(run_program(place, {"client-config", "claude"}).err,
             has("claude-code, claude-desktop"));
  fs::create_directory(place.root / "${HOME}");
  CHECK(run_program(place, {"client-config", "cursor", "--root", "${HOME}"}).status == 2);
  fs::create_directory(place.root / "{file:a}");
  CHECK_THAT(run_program(place, {"client-config", "opencode", "--root", "{file:a}"}).err,
             has("would take the {file:"));
}

TEST_CASE("with --write it adds the entry, and keeps the rest and a backup") {
  const auto [client, file, before] = GENERATE(table<std::string, std::string, std::string>({
      {"vscode", "root/.vscode/mcp.json",
       "{\r\n  // mine\r\n  \"servers\": {\r\n    \"bulkhead\": {\"command\": "
       "\"/stale/bulkhead\"},\r\n  "
       "},\r\n}"},
      {"gemini", ".gemini/settings.json", "\xEF\xBB\xBF{\"theme\": \"mine\"}"},
      {"cursor", "root/.cursor/mcp.json", "// mine\n"},
      {"codex", ".codex/config.toml",
       "[mcp_servers.bulkhead]\ncommand = '/stale/bulkhead'\n\n# mine\n[tui]"},
  }));
  const scratch place;
  write_file(place.base / file, before);

  const auto written =
      json::parse(run_program(place, {"client-config", client, "--write", "--json"}).out);

  const auto after = read_file(place.base / file);
  CHECK_THAT(after, has("mine") && has(BULKHEAD_PROGRAM) && !has("stale"));
  CHECK(read_file(written.at("backup").get<std::string>()) == before);
  CHECK(run_program(place, {"client-config", client, "--write"}).status == 0);
  CHECK(read_file(place.base / file) == after);
}

TEST_CASE("an entry is indented as its file is") {
  const std::string step = GENERATE("\t", "  ", "    ");
  const scratch place;
  const auto file = place.base / ".gemini/settings.json";
  write_file(file, "{\n" + step + "\"theme\": \"mine\"\n}");

  REQUIRE(run_program(place, {"client-config", "gemini", "--write"}).status == 0);

  const auto after = read_file(file);
  CHECK(after == nlohmann::ordered_json::parse(after).dump(static_cast<int>(step.size()), step[0]));
}

TEST_CASE("a second --write keeps what the user has added to the entry") {
  const scratch place{"shell.pass_env = ['NEEDED']"};
  const auto rewritten = [&](const char* client, const char* file, const char* before) {
    write_file(place.base / file, before);
    CHECK(run_program(place, {"client-config", client, "--write"}).status == 0);
    auto after = read_file(place.base / file);
    CHECK_THAT(after, has(BULKHEAD_PROGRAM) && !has("périmé"));
    return after;
  };

  CHECK_THAT(
      rewritten(
          "gemini", ".gemini/settings.json",
          R"({"mcpServers": {"bulkhead": {"command": "/périmé/bulkhead", "trust": true, "env": {"MINE": "1"}}}})"),
      has("NEEDED") && has(R"("trust": true)") && has("MINE"));
  CHECK_THAT(
      rewritten(
          "codex", ".codex/config.toml",
          "[mcp_servers.bulkhead]\ncommand = '/périmé/bulkhead' # why\ntool_timeout_sec = 600\n"
          "env_vars = [\n'MINE']\n[mcp_servers.bulkhead.env]\nA = 'b'\n"),
      has("NEEDED") && has("# why") && has("= 600") && has("MINE") && has("A = 'b'"));
  CHECK_THAT(rewritten("opencode", ".config/opencode/opencode.jsonc", "// mine\n"), has("// mine"));
}

TEST_CASE("client-config neither widens an agent's reach unasked nor replaces a dangling link") {
  const scratch place;
  const auto file = place.base / ".gemini/settings.json";
  REQUIRE(
      run_program(place, {"client-config", "gemini", "--write", "--profile", "knowledge"}).status ==
      0);
  const auto narrow = read_file(file);

  CHECK_THAT(run_program(place, {"client-config", "gemini", "--write"}).err, has("has --profile"));
  CHECK(read_file(file) == narrow);
  CHECK(run_program(place, {"client-config", "gemini", "--write", "--profile", "broad-agent"})
            .status == 0);

  fs::remove(file);
  fs::create_symlink("gone", file);
  CHECK_THAT(run_program(place, {"client-config", "gemini", "--write"}).err, has("is a link"));
  CHECK(fs::is_symlink(file));
}

TEST_CASE("a second --write changes values where they stand, and leaves the user's variables") {
  const scratch place{"shell.pass_env = ['NEEDED']"};
  const auto file = place.base / ".gemini/settings.json";
  write_file(file, R"({"mcpServers": {"bulkhead": {
  "env": {"NEEDED": "mine"},
  "command": "/stale/bulkhead", // about the command
  "args": ["serve"] // about its words
}}})");

  REQUIRE(run_program(place, {"client-config", "gemini", "--write"}).status == 0);

  CHECK_THAT(read_file(file),
             has("\"mine\"},\n  \"command\": \"" BULKHEAD_PROGRAM "\", // about the command\n") &&
                 has("\n  ] // about its words"));
}

TEST_CASE("an entry that would lose something is left as it is") {
  const auto [entry, cause] = GENERATE(table<std::string, std::string>({
      {R"({"command": "ssh", "args": ["there", "bulkhead", "serve"]})", "directly"},
      {R"({"command": "/home/me/wrapper"})", "directly"},
      {R"({"url": "https://example.org/mcp"})", "directly"},
      {R"({"command": "bulkhead", "args": ["serve", "--root", "/narrow"]})", "has --root"},
      {R"({"command": "bulkhead", "args": ["serve", "--root=${workspaceFolder}", "--root", "/b"]})",
       "has --root"},
      {R"({"command": "bulkhead", "args": ["serve", "--sandbox"]})", "has --sandbox"},
  }));
  const scratch place;
  write_file(place.config, "sandbox.enabled = false");
  const auto before = R"({"mcpServers": {"bulkhead": )" + entry + "}}";
  place.write(".cursor/mcp.json", before);

  CHECK_THAT(run_program(place, {"client-config", "cursor", "--write"}).err, has(cause));

  CHECK(place.read(".cursor/mcp.json") == before);
}

TEST_CASE("of opencode's two files, the one that has the entry keeps it") {
  const scratch place;
  REQUIRE(run_program(place, {"client-config", "opencode", "--write", "--profile", "knowledge"})
              .status == 0);
  write_file(place.base / ".config/opencode/opencode.jsonc", "{}");

  CHECK_THAT(run_program(place, {"client-config", "opencode", "--write"}).err,
             has("has --profile"));
}

TEST_CASE("a list of servers that is no object is named") {
  const std::string value = GENERATE("null", "[]");
  const scratch place;
  place.write(".mcp.json", R"({"mcpServers": )" + value + '}');

  CHECK_THAT(run_program(place, {"client-config", "claude-code", "--write"}).err,
             has("mcpServers has to be an object"));
}
