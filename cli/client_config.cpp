#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <set>

#include "app/terminal.hpp"
#include "base/json.hpp"
#include "base/utf8.hpp"
#include "cli/commands.hpp"
#include "config/folders.hpp"
#include "config/launching.hpp"
#include "config/quoting.hpp"

namespace bulkhead::cli {
namespace {

struct client_config_options : options {
  std::string client;
};

/// What the root is when neither settings nor flags give one.
enum class usual_root {
  start_folder,      // The client starts its servers in the project.
  workspace_folder,  // It fills in ${workspaceFolder}.
  current_folder,    // It has no project, so the folder that we are run in is written down.
};

using entry_fields = nlohmann::ordered_json;  // In the order in which people write them.

/// What any client's entry has to say.
struct launch {
  std::vector<std::string> command;
  std::vector<std::string> variables;  // The client's own, which the server must get.
  milliseconds deadline;
};

entry_fields plain_entry(const launch& server) {
  return {{"command", server.command.front()},
          {"args", std::vector(server.command.begin() + 1, server.command.end())}};
}

entry_fields stdio_entry(const launch& server) {
  entry_fields entry{{"type", "stdio"}};
  entry.update(plain_entry(server));
  return entry;
}

/// Codex passes a server only the variables that its entry names.
entry_fields codex_entry(const launch& server) {
  auto entry = plain_entry(server);
  entry["tool_timeout_sec"] = std::chrono::ceil<std::chrono::seconds>(server.deadline).count();
  if (!server.variables.empty()) entry["env_vars"] = server.variables;
  return entry;
}

entry_fields cursor_entry(const launch& server) {
  auto entry = stdio_entry(server);
  for (const auto& name : server.variables) entry["env"][name] = "${env:" + name + '}';
  return entry;
}

/// Gemini withholds a variable whose name or value looks secret, unless the entry names it.
entry_fields gemini_entry(const launch& server) {
  auto entry = plain_entry(server);
  for (const auto& name : server.variables) entry["env"][name] = "${" + name + '}';
  return entry;
}

/// opencode passes on its whole environment.
entry_fields opencode_entry(const launch& server) {
  return {{"type", "local"}, {"command", server.command}, {"timeout", server.deadline.count()}};
}

struct client {
  std::string_view name;
  std::string_view settings_file;
  const char* servers_key = "mcpServers";
  entry_fields (*entry)(const launch&);
  usual_root root = usual_root::start_folder;
  std::array<std::string_view, 2> expands;  // What starts a variable there. It has no escape.
  std::string_view about_variables;         // What its entry cannot see to.
  std::string_view headless;  // Never in the entry, since it lets commands run unasked.
};

constexpr auto clients = std::to_array<client>({
    {.name = "claude-code",
     .settings_file = ".mcp.json in the project",
     .entry = stdio_entry,
     .expands = {"${"},
     .headless = "`claude -p` cannot ask before a call. Give it `--allowedTools mcp__bulkhead`."},
    {.name = "claude-desktop",
     .settings_file = "claude_desktop_config.json (Settings, Developer, Edit Config)",
     .entry = plain_entry,
     .root = usual_root::current_folder,
     .about_variables = "It passes on none of its own, so a secret had better be a file:PATH."},
    {.name = "codex",
     .settings_file = "~/.codex/config.toml",
     .servers_key = "mcp_servers",
     .entry = codex_entry,
     .headless = "`codex exec` cannot ask before a call, so it cancels each command. To let them "
                 "run, add `default_tools_approval_mode = \"approve\"` to the entry."},
    {.name = "cursor",
     .settings_file = ".cursor/mcp.json in the project",
     .entry = cursor_entry,
     .root = usual_root::workspace_folder,
     .expands = {"${"}},
    {.name = "gemini",
     .settings_file = "~/.gemini/settings.json",
     .entry = gemini_entry,
     .expands = {"$"},
     .about_variables = "It expands a $ in a value too, so such a secret must be a file:PATH.",
     .headless = "`gemini -p` cannot ask before a call, so it offers none of these tools. To let "
                 "them run, add `\"trust\": true` to the entry, and trust the folder or set "
                 "`GEMINI_CLI_TRUST_WORKSPACE=true`."},
    {.name = "opencode",
     .settings_file = "~/.config/opencode/opencode.json",
     .servers_key = "mcp",
     .entry = opencode_entry,
     .expands = {"{env:", "{file:"},
     .headless = "`opencode run` needs nothing more."},
    {.name = "vscode",
     .settings_file = ".vscode/mcp.json in the project",
     .servers_key = "servers",
     .entry = stdio_entry,
     .root = usual_root::workspace_folder,
     .expands = {"${"}},
});

const client& client_named(const std::string& name) {
  const auto bare = [](std::string_view written) {
    auto letters = boost::to_lower_copy(std::string{written});
    std::erase_if(letters, [](char each) { return each == ' ' || each == '-' || each == '_'; });
    return letters.ends_with("cli") ? letters.substr(0, letters.size() - 3) : letters;
  };
  std::vector<std::string_view> names;
  for (const auto& each : clients) {
    if (bare(each.name) == bare(name)) return each;
    names.push_back(each.name);
  }
  throw usage_error{fmt::format("{} is not one of {}", in_quotes(name), fmt::join(names, ", "))};
}

std::vector<std::string> command_for(const client& target, const settings_flags& flags,
                                     const settings& chosen) {
  auto words = serve_command(flags, chosen);
  if (chosen.roots.empty() && target.root == usual_root::current_folder) {
    words.insert(words.end(), {"--root", std::filesystem::current_path()});
  }
  for (const auto& word : words) {
    const auto text = quoting::one_line(word);
    for (const auto mark : target.expands) {
      if (mark.empty() || !boost::contains(text, mark)) continue;
      throw usage_error{fmt::format("{} would take the {} in {} for a variable", target.name, mark,
                                    in_quotes(word))};
    }
  }
  if (chosen.roots.empty() && target.root == usual_root::workspace_folder) {
    words.insert(words.end(), {"--root", "${workspaceFolder}"});
  }
  return words;
}

std::vector<std::string> variables_needed(const settings& chosen) {
  std::set<std::string> names;
  if (chosen.sandbox.enabled) names = network_variables_in_use();
  for (const auto& [from, source_name] : chosen.commands_secrets()) {
    if (from == secret_reference::source::variable) names.insert(source_name);
    if (from == secret_reference::source::credential) names.insert(credentials_variable);
  }
  for (const auto& pattern : chosen.shell.pass_env) {
    if (pattern.find_first_of("*?[") == std::string::npos) names.insert(pattern);
  }
  return {names.begin(), names.end()};
}

void print_advice(const client& target, const launch& server, const settings& chosen) {
  if (!server.variables.empty()) {
    print_error(
        fmt::format("The server needs ${} from the client.\n", fmt::join(server.variables, ", $")));
    if (!target.about_variables.empty()) print_error(fmt::format("{}\n", target.about_variables));
  }
  if (!target.headless.empty()) print_error(fmt::format("{}\n", target.headless));
  if (chosen.has_tenants)
    print_error("This starts `serve`. A tenant's client takes a URL and a token instead.\n");
}

int client_config(const client_config_options& given) {
  const auto& target = client_named(given.client);
  const auto chosen = read_without_secrets(given.settings);
  auto resolved = chosen;
  resolve_folders(resolved);
  const launch server{.command = command_for(target, given.settings, chosen),
                      .variables = variables_needed(chosen),
                      .deadline = chosen.limits.client_deadline};
  const auto entry = target.entry(server);

  print_advice(target, server, chosen);
  if (!given.json) print_error(fmt::format("Merge this into {}:\n", target.settings_file));
  if (target.settings_file.ends_with(".toml") && !given.json) {
    print(fmt::format("[{}.bulkhead]\n", target.servers_key));
    for (const auto& field : entry.items())
      print(fmt::format("{} = {}\n", field.key(), field.value().dump()));
  } else {
    const entry_fields document{{target.servers_key, {{"bulkhead", entry}}}};
    print(document.dump(given.json ? -1 : 2) + '\n');
  }
  return exit_done;
}

}  // namespace

void add_client_config(const command& top) {
  auto& given = top.new_options<client_config_options>();
  top.add("client-config", "Print the entry for an MCP client's settings", given, client_config)
      .with_workspace()
      .with_json()
      .argument("name", &given.client,
                "claude-code, claude-desktop, codex, cursor, gemini, opencode or vscode")
      .required();
}

}  // namespace bulkhead::cli
