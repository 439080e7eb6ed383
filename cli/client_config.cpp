#include <fmt/format.h>

#include <boost/algorithm/string.hpp>

#include "cli/commands.hpp"
#include "cli/common/terminal.hpp"
#include "config/folders.hpp"
#include "config/launching.hpp"
#include "config/quoting.hpp"
#include "messages/json.hpp"
#include "messages/utf8.hpp"

namespace bulkhead::cli {
namespace {

/// What the root is when neither settings nor flags give one.
enum class usual_root {
  start_folder,      // The client starts its servers in the project.
  workspace_folder,  // It fills in ${workspaceFolder}.
  current_folder,    // It has no project, so the folder that we are run in is written down.
};

struct client {
  std::string_view name;
  std::string_view settings_file;
  const char* servers_key;
  usual_root root;
  std::string_view expands;  // What starts a variable in its settings. It has no escape.
  bool names_type = false;
};

constexpr auto clients = std::to_array<client>({
    {"claude-code", ".mcp.json in the project", "mcpServers", usual_root::start_folder, "${", true},
    {"claude-desktop", "claude_desktop_config.json (Settings, Developer, Edit Config)",
     "mcpServers", usual_root::current_folder},
    {"codex", "~/.codex/config.toml", "mcp_servers", usual_root::start_folder},
    {"cursor", ".cursor/mcp.json in the project", "mcpServers", usual_root::workspace_folder, "${",
     true},
    {"vscode", ".vscode/mcp.json in the project", "servers", usual_root::workspace_folder, "${",
     true},
    {"gemini", "~/.gemini/settings.json", "mcpServers", usual_root::start_folder, "$"},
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
    if (const auto text = quoting::one_line(word);
        !target.expands.empty() && boost::contains(text, target.expands)) {
      throw usage_error{fmt::format("{} would take the {} in {} for a variable", target.name,
                                    target.expands, in_quotes(word))};
    }
  }
  if (chosen.roots.empty() && target.root == usual_root::workspace_folder) {
    words.insert(words.end(), {"--root", "${workspaceFolder}"});
  }
  return words;
}

/// Codex passes a server only the variables that its entry names.
std::vector<std::string> variables_needed(const settings& chosen) {
  std::vector<std::string> names;
  for (const auto& [name, each] : chosen.shell.secret_env) {
    if (each.reference.from == secret_reference::source::variable)
      names.push_back(each.reference.name);
  }
  for (const auto& pattern : chosen.shell.pass_env) {
    if (pattern.find_first_of("*?[") == std::string::npos) names.push_back(pattern);
  }
  return names;
}

}  // namespace

int client_config(const options& given) {
  const auto& target = client_named(given.client);
  const auto chosen = read_without_secrets(given.settings);
  auto resolved = chosen;
  resolve_folders(resolved);
  const auto words = command_for(target, given.settings, chosen);

  // In the order in which people write them.
  nlohmann::ordered_json entry;
  if (target.names_type) entry["type"] = "stdio";
  entry["command"] = words.front();
  entry["args"] = std::vector(words.begin() + 1, words.end());
  const bool is_codex = target.name == "codex";
  if (is_codex) {
    entry["tool_timeout_sec"] =
        std::chrono::ceil<std::chrono::seconds>(chosen.limits.client_deadline).count();
    if (const auto names = variables_needed(chosen); !names.empty()) entry["env_vars"] = names;
  }

  for (const auto& [name, each] : chosen.shell.secret_env) {
    if (each.reference.from == secret_reference::source::file) continue;
    print_error(fmt::format("For shell.secret_env.{}, the client must give the server ${}.\n", name,
                            each.reference.from == secret_reference::source::variable
                                ? each.reference.name
                                : credentials_variable));
  }
  if (chosen.host && !given.json)
    print_error("This starts `serve`. A tenant's client takes a URL and a token instead.\n");
  if (!given.json) print_error(fmt::format("Merge this into {}:\n", target.settings_file));
  if (is_codex && !given.json) {
    print("[mcp_servers.bulkhead]\n");
    for (const auto& field : entry.items())
      print(fmt::format("{} = {}\n", field.key(), field.value().dump()));
  } else {
    const nlohmann::ordered_json document{{target.servers_key, {{"bulkhead", entry}}}};
    print(document.dump(given.json ? -1 : 2) + '\n');
  }
  return exit_done;
}

}  // namespace bulkhead::cli
