#pragma once

/// The MCP clients whose settings we know, and the entry that has each of them start Bulkhead.

#include <array>

#include "app/settings_text.hpp"
#include "config/settings.hpp"

namespace bulkhead::cli {

/// What the root is when neither settings nor flags give one.
enum class usual_root {
  start_folder,      // The client starts its servers in the project.
  workspace_folder,  // It fills in ${workspaceFolder}.
  current_folder,    // It has no project, so the folder that we are run in is written down.
};

/// What any client's entry has to say.
struct client_launch {
  std::vector<std::string> command;
  std::vector<std::string> variables;  // The client's own, which the server must get.
  milliseconds deadline;
};

struct client {
  std::string_view name;
  /// Where it reads servers from, the usual one first. A relative one is in the project.
  std::array<std::string_view, 4> files;
  const char* servers_key = "mcpServers";
  entry_fields (*entry)(const client_launch&);
  usual_root root = usual_root::start_folder;
  std::array<std::string_view, 2> expands;  // What starts a variable there. It has no escape.
  std::string_view about_variables;         // What its entry cannot see to.
  std::string_view headless;  // Never in the entry, since it lets commands run unasked.
};

inline constexpr const char* client_names =
    "claude-code, claude-desktop, codex, cursor, gemini, opencode or vscode";
inline constexpr const char* own_entry_name = "bulkhead";

/// In any spelling. Throws `usage_error`, as does the next.
const client& client_named(const std::string& name);

/// `chosen` has not had its folders resolved.
client_launch launch_by(const client& target, const settings_flags& flags, const settings& chosen);

/// Its `files` on this machine, whether they exist or not.
std::vector<std::filesystem::path> files_of(const client& target, bool with_projects = true);

}  // namespace bulkhead::cli
