#include "sandbox/hook_places.hpp"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <memory>
#include <utility>

#include "base/descriptor.hpp"
#include "base/links.hpp"
#include "base/path.hpp"
#include "sandbox/file_kinds.hpp"
#include "sandbox/refused_change.hpp"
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

/// For what cannot be read. A repository has folders, and a folder with two links has none.
bool may_hide_repository(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) || status.st_nlink != 2)
    return true;
  for (auto folder = folder_of(path); !folder.empty(); folder = folder_of(folder)) {
    if (is_git_folder(folder)) return true;
  }
  return is_named(name_in_folder(path), ".git");
}

/// Visits all that this rule decides. It goes on past a refusal, and notes it in `survey`.
template <class Visit>
void visit_paths_of(const access_rule& rule, const access_map& access, hook_survey& survey,
                    Visit visit) {
  auto top = rule.path;
  const std::array<char*, 2> tops{top.data(), nullptr};
  const std::unique_ptr<FTS, int (*)(FTS*)> walk{
      ::fts_open(tops.data(), FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, nullptr), ::fts_close};
  if (!walk) throw_errno(top);
  const FTSENT* refused = nullptr;  // A folder that is skipped comes once more, at once.
  while (auto* entry = ::fts_read(walk.get())) {
    if (std::exchange(refused, nullptr) == entry) continue;
    try {
      if (entry->fts_info != FTS_D) {
        visit(std::string_view{entry->fts_path, entry->fts_pathlen});
      } else if (&access.rule_for(entry->fts_path) == &rule) {
        require_not_closed(entry->fts_path, R_OK | X_OK);
      } else {
        ::fts_set(walk.get(), entry, FTS_SKIP);
      }
    } catch (const refused_change&) {
      if (!survey.gap && may_hide_repository(entry->fts_path))
        survey.gap = std::current_exception();
      if (entry->fts_info != FTS_D) continue;
      ::fts_set(walk.get(), entry, FTS_SKIP);
      refused = entry;
    }
  }
  if (errno != 0) throw_errno(top);  // At the true end, `fts_read` clears it.
}

template <class Visit>
void visit_writable_paths(const access_map& access, hook_survey& survey, Visit visit) {
  for (const auto& rule : access.rules()) {
    // Nothing is moved into scratch space that is a mount of its own: it is copied, and so checked.
    const bool is_mounted = !rule.source.empty() && rule.source != rule.path;
    if (rule.level >= access_level::write && !is_mounted)
      visit_paths_of(rule, access, survey, visit);
  }
}

/// What would be left of that `core.hooksPath` after `path`, for each start of it that `path` ends
/// in.
std::vector<std::string> rests_of(const std::string& written, std::string_view path) {
  const auto place = below(normal_path("/", written), "/");
  std::vector<std::string> rests;
  for (std::string_view start = place; !start.empty(); start = folder_of(start)) {
    if (path.ends_with('/' + std::string{start})) rests.push_back(below(place, start));
  }
  return rests;
}

/// Whether git may look there with no `.git` above: the place leads out of the work tree, or the
/// settings in `git_folder` belong to a bare repository or to a work tree that lies elsewhere.
bool is_loose(const git_setting& place, std::string_view git_folder,
              const std::vector<git_setting>& settings) {
  return std::filesystem::path{place.value}.lexically_normal().native().starts_with("..") ||
         !is_named(name_in_folder(repository::common_folder_of(std::string{git_folder})), ".git") ||
         std::ranges::count(settings, "core.worktree", &git_setting::name) > 0;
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
    found.folders.insert(path_in_git_setting(written, top, access.home()));
  };
  std::vector<std::string> led_tops;
  const auto look_at = [&](std::string_view path) {
    for (auto& top : work_trees_led_by(path)) {
      for (const auto& place : access.users_hook_places) add_folder(top, place);
      if (is_led_by_file(top)) led_tops.push_back(std::move(top));
    }
    if (!is_git_settings_file(path)) return;
    const auto git_folder = folder_of(path);
    const auto tops = work_trees_led_by(git_folder);
    for (const auto& place : access.users_hook_places) add_folder(git_folder, place);
    const auto settings = guarded_settings_in({std::string{path}}, access.home());
    for (const auto& setting : settings) {
      if (setting.name() != "core.hookspath" || setting.value.empty()) continue;
      add_folder(git_folder, setting.value);
      for (const auto& top : tops) add_folder(top, setting.value);
      if (!is_hook_place(setting)) {
        found.fixed_folders.insert(path_in_git_setting(setting.value, git_folder, access.home()));
        continue;
      }
      found.places.insert(setting.value);
      if (is_loose(setting, git_folder, settings)) found.loose_places.insert(setting.value);
    }
  };
  visit_writable_paths(access, found, look_at);
  for (const auto& top : led_tops) {
    for (const auto& place : found.places) add_folder(top, place);
  }
  const auto note_link = [&](std::string_view path) {
    for (const auto& place : found.loose_places) {
      for (const auto& rest : rests_of(place, path)) {
        if (!S_ISLNK(mode_of(std::string{path}))) continue;
        found.loose_links.emplace(path);
        found.fixed_folders.insert(normal_path(path, rest));
      }
    }
  };
  if (!found.loose_places.empty()) visit_writable_paths(access, found, note_link);
  found.folders.insert(found.fixed_folders.begin(), found.fixed_folders.end());
  return found;
}

bool hook_survey::has_folder(const std::string& folder) const {
  return std::ranges::any_of(folders,
                             [&](const auto& each) { return link_route{each}.end == folder; });
}

bool hook_survey::would_get_hook(const std::string& path, const std::string& source) const {
  const auto brings_update = [&](const std::string& rest) {
    return !source.empty() && mode_of(joined(normal_path(source, rest), "update")) != 0;
  };
  const auto is_at_place = [&](const auto& place) {
    return would_bring_hook(path, place, source) ||
           std::ranges::any_of(rests_of(place, path), brings_update);
  };
  const auto is_on_route = [&](const auto& folder) {
    const link_route route{folder};
    if (std::ranges::any_of(route.links, [&](const auto& link) { return is_within(link, path); }))
      return true;
    if (!is_within(route.end, path)) return false;
    const auto rest = below(route.end, path);
    return source.empty() || holds_hook(source, rest) || brings_update(rest);
  };
  const auto moves_along = [&](const auto& link) {
    return !source.empty() && is_within(link, source);
  };
  return std::ranges::any_of(loose_places, is_at_place) ||
         std::ranges::any_of(loose_links, moves_along) ||
         std::ranges::any_of(fixed_folders, is_on_route);
}

bool hook_survey::is_outdated_by_link(const std::string& path) const {
  return std::ranges::any_of(loose_places,
                             [&](const auto& place) { return !rests_of(place, path).empty(); });
}

bool hook_survey::is_outdated_by_move(const std::string& from) const {
  return !loose_places.empty() &&
         std::ranges::any_of(folders, [&](const auto& each) { return is_within(each, from); });
}

bool may_carry_hook(const std::string& folder, std::size_t max_entries) {
  std::error_code trouble;
  for (std::filesystem::recursive_directory_iterator entry{folder, trouble};
       !trouble && entry != end(entry); entry.increment(trouble)) {
    if (max_entries-- == 0 || entry->is_symlink(trouble) || trouble ||
        may_be_hook(name_in_folder(entry->path().native())))
      return true;
  }
  return static_cast<bool>(trouble);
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
  if (is_hook_name(name_in_folder(path)) &&
      (place.empty() || folder_of(path).ends_with('/' + place)))
    return true;
  return source && std::ranges::any_of(rests_of(written, path), [&](const auto& rest) {
           return source->empty() || holds_hook(*source, rest);
         });
}

bool has_commondir(const std::string& folder) {
  const auto mode = mode_of(joined(folder, "commondir"));
  return mode != 0 && !S_ISDIR(mode);
}

bool is_led_by_file(const std::string& top) {
  const auto mode = mode_of(joined(top, ".git"));
  return S_ISREG(mode) || has_commondir(top) ||
         (S_ISDIR(mode) && has_commondir(joined(top, ".git")));
}

std::vector<std::string> work_trees_led_by(std::string_view path) {
  std::vector<std::string> tops;
  if (is_named(name_in_folder(path), "commondir")) {
    path = folder_of(path);
    tops.emplace_back(path);
  }
  if (is_named(name_in_folder(path), ".git")) tops.emplace_back(folder_of(path));
  return tops;
}

}  // namespace bulkhead::os
