#include "sandbox/hook_places.hpp"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/file_kinds.hpp"
#include "sandbox/repository.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array hook_names{"applypatch-msg",     "commit-msg",
                                "fsmonitor-watchman", "post-applypatch",
                                "post-checkout",      "post-commit",
                                "post-index-change",  "post-merge",
                                "post-receive",       "post-rewrite",
                                "post-update",        "pre-applypatch",
                                "pre-auto-gc",        "pre-commit",
                                "pre-merge-commit",   "pre-push",
                                "pre-rebase",         "pre-receive",
                                "prepare-commit-msg", "proc-receive",
                                "push-to-checkout",   "reference-transaction",
                                "sendemail-validate"};

/// Visits all that this rule decides. It follows no link.
template <class Visit>
void visit_paths_of(const access_rule& rule, const access_map& access, Visit visit) {
  auto top = rule.path;
  const std::array<char*, 2> tops{top.data(), nullptr};
  const std::unique_ptr<FTS, int (*)(FTS*)> walk{
      ::fts_open(tops.data(), FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, nullptr), ::fts_close};
  if (!walk) throw_errno(top);
  while (auto* entry = ::fts_read(walk.get())) {
    if (entry->fts_info != FTS_D) {
      visit(std::string_view{entry->fts_path, entry->fts_pathlen});
    } else if (&access.rule_for(entry->fts_path) == &rule) {
      require_not_closed(entry->fts_path, R_OK | X_OK);
    } else {
      ::fts_set(walk.get(), entry, FTS_SKIP);
    }
  }
  if (errno != 0) throw_errno(top);  // At the true end, `fts_read` clears it.
}

}  // namespace

bool is_hook_name(std::string_view name) {
  return is_among(name, hook_names);
}

bool may_be_hook(std::string_view name) {
  return is_hook_name(name) || is_named(name, "update");
}

hook_survey hook_survey::of(const access_map& access) {
  hook_survey found{.made_at = steady_clock::now()};
  const auto add_folder = [&](std::string_view top, const std::string& written) {
    const auto folder = path_in_git_setting(written, top, access.home());
    found.folders.insert(real_path(folder).value_or(folder));
  };
  std::vector<std::string> led_tops;
  const auto look_at = [&](std::string_view path) {
    if (auto top = work_tree_led_by(path)) {
      for (const auto& place : access.users_hook_places) add_folder(*top, place);
      if (is_led_by_file(*top)) led_tops.push_back(std::move(*top));
    }
    if (!is_git_settings_file(path)) return;
    for (const auto& place : access.users_hook_places) add_folder(folder_of(path), place);
    for (const auto& setting : guarded_settings_in({std::string{path}}, access.home())) {
      if (setting.name() != "core.hookspath") continue;
      if (is_hook_place(setting)) found.places.insert(setting.value);
      add_folder(folder_of(path), setting.value);
      if (const auto top = work_tree_led_by(folder_of(path))) add_folder(*top, setting.value);
    }
  };
  for (const auto& rule : access.rules()) {
    // Nothing is moved into scratch space that is a mount of its own: it is copied, and so checked.
    const bool is_mounted = !rule.source.empty() && rule.source != rule.path;
    if (rule.level >= access_level::write && !is_mounted) visit_paths_of(rule, access, look_at);
  }
  for (const auto& top : led_tops) {
    for (const auto& place : found.places) add_folder(top, place);
  }
  return found;
}

bool holds_hook(const std::string& folder, std::string_view place) {
  auto path = folder;
  while (!place.empty()) {
    if (S_ISLNK(mode_of(path = normal_path(path, take_name(place))))) return true;
  }
  require_not_closed(path, R_OK);
  return std::ranges::any_of(names_in(path), is_hook_name);
}

bool would_bring_hook(const std::string& path, const std::string& written,
                      const std::optional<std::string>& source) {
  const auto place = below(normal_path("/", written), "/");
  if (is_hook_name(name_in_folder(path)) && folder_of(path).ends_with('/' + place)) return true;
  for (std::string_view start = place; source && !start.empty(); start = folder_of(start)) {
    if (path.ends_with('/' + std::string{start}) &&
        (source->empty() || holds_hook(*source, below(place, start))))
      return true;
  }
  return false;
}

bool is_led_by_file(const std::string& top) {
  const auto mode = mode_of(joined(top, ".git"));
  return S_ISREG(mode) || (S_ISDIR(mode) && mode_of(joined(top, ".git/commondir")) != 0);
}

std::optional<std::string> work_tree_led_by(std::string_view path) {
  if (is_named(name_in_folder(path), "commondir")) path = folder_of(path);
  if (!is_named(name_in_folder(path), ".git")) return std::nullopt;
  return std::string{folder_of(path)};
}

}  // namespace bulkhead::os
