#include "app/clients.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>
#include <set>

#include "app/options.hpp"
#include "base/user.hpp"
#include "base/utf8.hpp"
#include "config/launching.hpp"
#include "config/quoting.hpp"
#include "sandbox/users_git_files.hpp"

namespace bulkhead::cli {
namespace {

entry_fields plain_entry(const client_launch& server) {
  return {{"command", server.command.front()},
          {"args", std::vector(server.command.begin() + 1, server.command.end())}};
}

entry_fields stdio_entry(const client_launch& server) {
  entry_fields entry{{"type", "stdio"}};
  entry.update(plain_entry(server));
  return entry;
}

/// Codex passes a server only the variables that its entry names.
entry_fields codex_entry(const client_launch& server) {
  auto entry = plain_entry(server);
  entry["tool_timeout_sec"] = std::chrono::ceil<std::chrono::seconds>(server.deadline).count();
  if (!server.variables.empty()) entry["env_vars"] = server.variables;
  return entry;
}

entry_fields cursor_entry(const client_launch& server) {
  auto entry = stdio_entry(server);
  for (const auto& name : server.variables) entry["env"][name] = "${env:" + name + '}';
  return entry;
}

/// Gemini withholds a variable whose name or value looks secret, unless the entry names it.
entry_fields gemini_entry(const client_launch& server) {
  auto entry = plain_entry(server);
  for (const auto& name : server.variables) entry["env"][name] = "${" + name + '}';
  return entry;
}

/// opencode passes on its whole environment.
entry_fields opencode_entry(const client_launch& server) {
  return {{"type", "local"}, {"command", server.command}, {"timeout", server.deadline.count()}};
}

constexpr auto clients = std::to_array<client>({
    {.name = "claude-code",
     .files = {".mcp.json", "~/.claude.json"},
     .entry = stdio_entry,
     .expands = {"${"},
     .headless = "`claude -p` cannot ask before a call. Give it `--allowedTools mcp__bulkhead`."},
    {.name = "claude-desktop",
     .files = {"~/.config/Claude/claude_desktop_config.json"},
     .entry = plain_entry,
     .root = usual_root::current_folder,
     .about_variables = "It passes on none of its own, so a secret had better be a file:PATH."},
    {.name = "codex",
     .files = {"~/.codex/config.toml", ".codex/config.toml"},
     .servers_key = "mcp_servers",
     .entry = codex_entry,
     .headless = "`codex exec` cannot ask before a call, so it cancels each command. To let them "
                 "run, add `default_tools_approval_mode = \"approve\"` to the entry."},
    {.name = "cursor",
     .files = {".cursor/mcp.json", "~/.cursor/mcp.json"},
     .entry = cursor_entry,
     .root = usual_root::workspace_folder,
     .expands = {"${"}},
    {.name = "gemini",
     .files = {"~/.gemini/settings.json", ".gemini/settings.json"},
     .entry = gemini_entry,
     .expands = {"$"},
     .about_variables = "It expands a $ in a value too, so such a secret must be a file:PATH.",
     .headless = "`gemini -p` cannot ask before a call, so it offers none of these tools. To let "
                 "them run, add `\"trust\": true` to the entry, and trust the folder or set "
                 "`GEMINI_CLI_TRUST_WORKSPACE=true`."},
    {.name = "opencode",
     .files = {"~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc",
               "opencode.json", "opencode.jsonc"},
     .servers_key = "mcp",
     .entry = opencode_entry,
     .expands = {"{env:", "{file:"},
     .headless = "`opencode run` needs nothing more."},
    {.name = "vscode",
     .files = {".vscode/mcp.json", "~/.config/Code/User/mcp.json"},
     .servers_key = "servers",
     .entry = stdio_entry,
     .root = usual_root::workspace_folder,
     .expands = {"${"}},
});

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
  const auto home = os::home_folder();
  for (const auto& [name, value] : os::users_git_files::moved_by()) {
    if (os::users_git_files{home, {{name, value}}} != os::users_git_files{home, {}})
      names.insert(name);
  }
  for (const auto& [from, source_name] : chosen.commands_secrets()) {
    if (from == secret_reference::source::variable) names.insert(source_name);
    if (from == secret_reference::source::credential) names.insert(credentials_variable);
  }
  for (const auto& pattern : chosen.shell.pass_env) {
    if (pattern.find_first_of("*?[") == std::string::npos) names.insert(pattern);
  }
  return {names.begin(), names.end()};
}

}  // namespace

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

client_launch launch_by(const client& target, const settings_flags& flags, const settings& chosen) {
  return {command_for(target, flags, chosen), variables_needed(chosen),
          chosen.limits.client_deadline};
}

std::vector<std::filesystem::path> files_of(const client& target, bool with_projects) {
  const char* codex_home = std::getenv("CODEX_HOME");
  std::vector<std::filesystem::path> paths;
  for (const auto written : target.files) {
    if (written.empty() || (!with_projects && !written.starts_with('~'))) continue;
    std::string path{written};
    boost::replace_first(path, "~/.config", os::config_home().native());
    if (codex_home != nullptr && *codex_home != '\0')
      boost::replace_first(path, "~/.codex", codex_home);
    const auto full = std::filesystem::absolute(os::expand_home(path));
    if (std::ranges::count(paths, full) == 0) paths.push_back(full);
  }
  return paths;
}

}  // namespace bulkhead::cli
