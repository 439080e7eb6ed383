#include "sandbox/project_settings.hpp"

#include <sys/stat.h>

#include <array>

#include "base/links.hpp"
#include "base/path.hpp"
#include "sandbox/file_kinds.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array project_settings{".claude",       ".codex",        ".cursor", ".gemini",
                                      ".mcp.json",     ".opencode",     ".vscode", ".zed",
                                      "opencode.json", "opencode.jsonc"};

/// Clients are often given links to these, which they only read.
constexpr std::array instructions{"AGENTS.md", "CLAUDE.md", "GEMINI.md", "README.md"};

}  // namespace

bool is_project_setting(std::string_view name) {
  return is_among(name, project_settings);
}

bool is_package_folder(std::string_view name) {
  constexpr std::string_view modules = "node_modules";  // Or one put aside, as `node_modules.old`.
  return is_named(name.substr(0, modules.size()), modules) || is_named(name, "site-packages");
}

bool is_among_packages(std::string_view path) {
  while (!path.empty()) {
    if (is_package_folder(take_name(path))) return true;
  }
  return false;
}

std::vector<std::string> linked_settings_of(const std::string& project, const access_map& access) {
  std::vector<std::string> found;
  std::vector<std::string> waiting;
  for (const char* name : project_settings) waiting.push_back(joined(project, name));
  const auto keep = [&](const std::string& path) {
    if (is_within(project, path) || is_within_any(path, found) ||
        is_among(name_in_folder(path), instructions))
      return;
    found.push_back(path);
    waiting.push_back(path);
  };
  while (!waiting.empty()) {
    const auto path = std::move(waiting.back());
    waiting.pop_back();
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0 || access.at(path) != access_level::write ||
        path.ends_with("/.claude/worktrees"))
      continue;
    if (S_ISLNK(status.st_mode)) {
      const link_route route{path};
      for (const auto& link : route.links) {
        if (link != path) keep(link);
      }
      keep(route.end);
    } else if (S_ISDIR(status.st_mode) && !is_package_folder(name_in_folder(path))) {
      for (const auto& name : names_in(path)) waiting.push_back(joined(path, name));
    }
  }
  return found;
}

}  // namespace bulkhead::os
