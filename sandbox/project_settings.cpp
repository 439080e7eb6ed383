#include "sandbox/project_settings.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/links.hpp"
#include "base/path.hpp"
#include "sandbox/file_kinds.hpp"
#include "sandbox/hook_places.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array project_settings{".claude",       ".codex",        ".cursor", ".gemini",
                                      ".mcp.json",     ".opencode",     ".vscode", ".zed",
                                      "opencode.json", "opencode.jsonc"};

/// Clients and editors are often given links to these, which name no program.
constexpr std::array plain_files{"AGENTS.md", "CLAUDE.md", "GEMINI.md", "README.md",
                                 "compile_commands.json"};

constexpr std::size_t max_remembered_projects = 10'000;

/// Whether what such a link leads to is left to the work that is done there.
bool is_exempt(const std::string& link, const std::string& end, const std::string& project) {
  if (is_within(end, project) && is_among_packages(below(end, project))) return true;
  return folder_of(link) != project && (is_within(project, end) || link.ends_with(".mdc") ||
                                        is_among(name_in_folder(end), plain_files));
}

}  // namespace

bool is_project_setting(std::string_view name) {
  return is_among(name, project_settings);
}

bool is_package_folder(std::string_view name) {
  // Or one that was put aside, as `node_modules.old`.
  return is_named(name.substr(0, name.find('.')), "node_modules") ||
         is_named(name, "site-packages");
}

bool is_among_packages(std::string_view path) {
  while (!path.empty()) {
    if (is_package_folder(take_name(path))) return true;
  }
  return false;
}

package_contents::package_contents(const std::string& folder) {
  std::error_code trouble;
  for (std::filesystem::recursive_directory_iterator entry{folder, trouble};
       !trouble && !project_setting && entry != end(entry); entry.increment(trouble)) {
    const auto& path = entry->path().native();
    const auto name = name_in_folder(path);
    if (is_package_folder(name)) entry.disable_recursion_pending();
    if (is_project_setting(name)) project_setting = path;
    may_concern_git |= is_hook_name(name) || !work_trees_led_by(path).empty();
  }
  may_concern_git |= static_cast<bool>(trouble);
}

const std::vector<std::string>& linked_settings::of(const std::string& folder) {
  if (const auto known = known_.find(folder); known != known_.end()) return known->second;
  if (known_.size() >= max_remembered_projects) known_.clear();
  auto found = may_be_project(folder) ? find(folder) : std::vector<std::string>{};
  return known_[folder] = std::move(found);
}

void linked_settings::forget(std::string_view folder) {
  auto next = known_.lower_bound(folder);
  while (next != known_.end() && next->first.starts_with(folder)) next = known_.erase(next);
}

/// Above a root, only its repository counts.
bool linked_settings::may_be_project(const std::string& folder) const {
  const auto& rule = access_.rule_for(folder);
  if (rule.level == access_level::write) return !is_among_packages(below(folder, rule.path));
  return !is_within(access_.home(), folder) && ::access(joined(folder, ".git").c_str(), F_OK) == 0;
}

std::vector<std::string> linked_settings::find(const std::string& project) const {
  std::vector<std::string> found;
  std::vector<std::string> waiting(project_settings.size());
  std::ranges::transform(project_settings, waiting.begin(),
                         [&](const char* name) { return joined(project, name); });
  const auto keep = [&](const std::string& path) {
    if (is_within_any(path, found)) return;
    found.push_back(path);
    if (is_within(path, project) && path != project) waiting.push_back(path);
  };
  while (!waiting.empty()) {
    const auto path = std::move(waiting.back());
    waiting.pop_back();
    struct stat status {};
    if (access_.at(path) == access_level::hidden || path.ends_with("/.claude/worktrees")) continue;
    if (::lstat(path.c_str(), &status) != 0) {
      if (errno == EACCES) require_not_closed(path, F_OK);
    } else if (S_ISLNK(status.st_mode)) {
      const link_route route{path};
      if (is_exempt(path, route.end, project)) continue;
      for (const auto& link : route.links) {
        if (link != path) keep(link);
      }
      require_not_closed(route.end, F_OK);
      keep(route.end);
    } else if (S_ISDIR(status.st_mode) && !is_package_folder(name_in_folder(path))) {
      require_not_closed(path, R_OK);
      for (const auto& name : names_in(path)) waiting.push_back(joined(path, name));
    }
  }
  return found;
}

}  // namespace bulkhead::os
