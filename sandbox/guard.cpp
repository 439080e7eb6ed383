#include "sandbox/guard.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/links.hpp"
#include "base/path.hpp"
#include "sandbox/file_kinds.hpp"
#include "sandbox/harmless_settings.hpp"
#include "sandbox/repository.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;

constexpr std::size_t max_remembered_folders = 10'000;
/// Past this, one survey is likely to cost less than looking into folders again and again.
constexpr std::size_t max_entries_before_survey = 10'000;
/// Links and moves are common, and only the user can add a place for hooks.
constexpr std::chrono::minutes max_survey_age{1};

bool would_make_git_folder(const std::string& path) {
  const auto name = name_in_folder(path);
  const char* other = is_named(name, "objects") ? "refs"
                      : is_named(name, "refs")  ? "objects"
                                                : nullptr;
  return other != nullptr && mode_of(path) == 0 && mode_of(joined(folder_of(path), other)) != 0;
}

/// As `a/../b` does, which leads elsewhere once `a` is a link.
bool turns_back(std::string_view target) {
  while (target.starts_with("../")) target.remove_prefix(3);
  return target.find("/..") != std::string_view::npos;
}

/// For a folder that is about to become a repository's, with all that was put in it before.
void require_harmless(const std::string& folder, const access_map& access) {
  const auto hooks = joined(folder, "hooks");
  const auto kind = mode_of(hooks);
  if (S_ISLNK(kind)) throw refused_change{hooks, cause::git_hook};
  if (S_ISDIR(kind)) checked(::access(hooks.c_str(), R_OK), hooks);
  for (const auto& name : names_in(hooks)) {
    if (!name.ends_with(".sample")) throw refused_change{joined(hooks, name), cause::git_hook};
  }
  const auto settings = joined(folder, "config");
  if (const auto mode = mode_of(settings); mode != 0 && !S_ISDIR(mode))
    harmless_settings{settings, settings, git_settings{""}, access}.whole().write();
}

}  // namespace

bool guard::depends_on_neighbours(std::string_view path) {
  if (may_be_hook(name_in_folder(path))) return true;
  while (!path.empty()) {
    const auto name = take_name(path);
    if (is_project_setting(name) ||
        is_among(name, std::array{".git", "commondir", "config", "hooks", "objects", "refs"}))
      return true;
  }
  return false;
}

void guard::allow_writing(const std::string& path) {
  allow(path, change::contents);
  check_new_work_tree(path);
  for (const auto& top : work_trees_led_by(path)) borrowed_.erase(top);
  if (const auto mode = mode_of(path); S_ISREG(mode) && (mode & (S_ISUID | S_ISGID)) != 0)
    throw refused_change{path, cause::set_user_id};
}

void guard::allow_marking(const std::string& path) {
  allow(path, change::marks);
}

void guard::allow_removing(const std::string& path) {
  allow(path, change::removal);
}

void guard::allow_making_folder(const std::string& path) {
  allow(path, change::new_folder);
}

void guard::allow_making_link(const std::string& path, const std::optional<std::string>& target) {
  allow(path, change::name);
  check_other_work_trees(path, "");
  check_distant_hooks(path, "", [&](std::size_t max_entries) {
    return !target || may_lead_to_hook(path, *target, max_entries);
  });
  check_new_work_tree(path);
  if (survey_.is_outdated_by_link(path)) is_survey_current_ = false;
  if (is_named(name_in_folder(path), ".git")) throw refused_change{path, cause::git_setting};
}

void guard::allow_moving(const std::string& from, const std::string& to) {
  allow(from, change::name);
  const auto mode = mode_of(from);
  S_ISLNK(mode) ? allow_making_link(to, link_target(from)) : allow(to, change::name);
  const bool is_git_folder = is_named(name_in_folder(to), ".git");
  if (!S_ISDIR(mode) || (is_git_folder && has_commondir(from))) check_new_work_tree(to);
  if (!S_ISDIR(mode)) return;
  check_other_work_trees(to, from);
  check_arrival(from, to);
  check_distant_hooks(to, from,
                      [&](std::size_t max_entries) { return may_carry_hook(from, max_entries); });
  if (is_git_folder) require_harmless(from, access_);
  borrowed_.clear();
  linked_.forget(from);
  linked_.forget(to);
  if (survey_.is_outdated_by_move(from)) is_survey_current_ = false;
}

void guard::forget() {
  borrowed_.clear();
  linked_.forget("/");
  is_survey_current_ = false;
}

bool guard::is_git_settings(const std::string& path) const {
  if (!is_git_settings_file(path)) return false;
  const auto& rule = access_.rule_for(path);
  return !rule.is_granted || rule.path != path;
}

void guard::allow_git_settings(const std::string& source, const std::string& path) {
  allow(path, change::marks);
  harmless_settings{source, path, git_settings::in_file(path), access_}.whole();
}

void guard::replace_git_settings(const std::string& draft, const std::string& path) {
  allow(draft, change::name);
  allow(path, change::marks);
  harmless_settings{draft, path, git_settings::in_file(path), access_}.whole().write();
  ::unlink(draft.c_str());
}

void guard::finish_copy_of_git_settings(const std::string& draft, const std::string& path) {
  allow(draft, change::name);
  allow(path, change::marks);
  const harmless_settings copy{draft, path, git_settings::in_file(path), access_};
  copy.write();
  ::unlink(draft.c_str());
  if (const auto& name = copy.left_out())
    throw refused_change{path, cause::left_out_of_copy, *name};
}

void guard::allow(const std::string& path, change wanted) {
  const auto& rule = access_.rule_for(path);
  if (rule.level < access_level::write)
    throw refused_change{path,
                         rule.level == access_level::read ? cause::read_only : cause::out_of_reach};
  if (rule.is_kept && wanted == change::removal && !path.ends_with(".lock"))
    throw refused_change{rule.path, cause::other_work_tree};
  if (wanted == change::name && rule.path == path && rule.is_granted &&
      !access_.lies_in_shown_folder(folder_of(path)))
    throw refused_change{path, cause::only_in_place};
  const bool shifts = wanted == change::name || wanted == change::removal;
  if (shifts ? access_.is_pinned(path) : rule.level == access_level::scratch && rule.path == path)
    throw refused_change{path, cause::pinned};
  if (rule.level == access_level::write) {
    check_project_settings(path, rule, wanted);
    check_linked_settings(path, rule, wanted);
    check_borrowed(path, rule, wanted);
    if (wanted != change::removal && wanted != change::new_folder)
      check_other_work_trees(path, std::nullopt);
  }
  // In scratch space too, since a `.git` file in a root could name a folder there.
  if (wanted != change::removal) check_git_folder(path, rule, wanted);
}

void guard::check_project_settings(const std::string& path, const access_rule& rule,
                                   change wanted) const {
  const auto inner = below(path, rule.path);
  for (std::string_view rest = inner; !rest.empty();) {
    const bool is_at_top = rest.size() == inner.size();
    const auto name = take_name(rest);
    if (is_package_folder(name)) return;
    if (!is_project_setting(name)) continue;
    if (name == ".claude" && (rest.empty() || is_within(rest, "worktrees"))) {
      if (!rest.empty() && rest != "worktrees") continue;
      if (wanted == change::new_folder || (wanted == change::removal && S_ISDIR(mode_of(path))))
        return;
    }
    // A root's own may hold what the user forbids the agent. Others go with their folder.
    if (wanted == change::removal && !is_at_top) return;
    const auto end = path.size() - inner.size() + static_cast<std::size_t>(name.end() - &inner[0]);
    throw refused_change{path, cause::project_settings, path.substr(0, end)};
  }
}

/// `kept_by` gives the files that a folder above `path` has a claim on, and may remember them.
template <class Lookup>
void guard::check_claims(const std::string& path, const access_rule& rule, change wanted, cause why,
                         Lookup kept_by) {
  const auto find = [&]() -> std::optional<std::string> {
    for (auto folder = folder_of(path); !folder.empty(); folder = folder_of(folder)) {
      // Only a root's own settings cannot be deleted.
      if (wanted == change::removal && folder != rule.path) continue;
      for (const auto& kept : kept_by(std::string{folder})) {
        if (rule.is_granted && is_within(rule.path, kept)) continue;
        if (is_within(path, kept) || (wanted == change::name && is_within(kept, path))) return kept;
      }
    }
    return std::nullopt;
  };
  try {
    if (!find()) return;
  } catch (const refused_change&) {
    if (wanted == change::marks) return;  // Or what is closed could not be opened again.
    throw;
  }
  borrowed_.clear();  // The repository or the link may have been deleted since.
  linked_.forget("/");
  // No grant would let the folder around it be moved.
  if (const auto kept = find())
    throw refused_change{path, why, is_within(path, *kept) ? *kept : ""};
}

void guard::check_linked_settings(const std::string& path, const access_rule& rule, change wanted) {
  check_claims(
      path, rule, wanted, cause::linked_settings, [&](const std::string& folder) -> auto& {
        return linked_.of(folder);
      });
}

/// For a folder that comes from where anything may be made.
void guard::check_arrival(const std::string& from, const std::string& to) const {
  const auto may_hold_anything = [&](const std::string& path) {
    const auto& rule = access_.rule_for(path);
    return rule.level == access_level::scratch || is_among_packages(below(path, rule.path));
  };
  if (!may_hold_anything(from) || may_hold_anything(to)) return;
  if (access_.at(from) == access_level::scratch) throw refused_change{to, cause::only_by_copying};
  const package_contents held{from};
  if (held.project_setting) throw refused_change{*held.project_setting, cause::shipped_settings};
  if (held.may_concern_git) throw refused_change{to, cause::only_by_copying};
}

void guard::check_git_folder(const std::string& path, const access_rule& rule,
                             change wanted) const {
  for (std::string_view entry = path; !entry.empty(); entry = folder_of(entry)) {
    if (rule.is_granted && entry.size() <= rule.path.size()) break;
    if (!is_named(name_in_folder(entry), "hooks") || !is_git_folder(folder_of(entry))) continue;
    const bool is_harmless = entry == path ? wanted == change::new_folder || wanted == change::marks
                                           : folder_of(path) == entry && path.ends_with(".sample");
    if (!is_harmless) throw refused_change{path, cause::git_hook, std::string{entry}};
  }
  if (wanted == change::marks) return;
  if (is_git_settings(path)) throw refused_change{path, cause::git_setting};
  if (would_make_git_folder(path)) require_harmless(std::string{folder_of(path)}, access_);
}

void guard::check_borrowed(const std::string& path, const access_rule& rule, change wanted) {
  const std::string above{folder_of(path)};
  if (is_named(name_in_folder(path), ".git") && wanted != change::marks) {
    const bool is_roots_pointer = rule.path == above && !S_ISDIR(mode_of(path));
    // For the while that its repository was away, what that borrows would be ordinary files.
    if ((wanted != change::removal || is_roots_pointer) && !find_borrowed_by(above).empty())
      throw refused_change{path, cause::git_hook};
  }
  if (wanted == change::removal) return;
  check_claims(
      path, rule, wanted,
      cause::git_hook, [&](const std::string& folder) -> auto& { return borrowed_by(folder); });
}

void guard::check_other_work_trees(const std::string& path,
                                   const std::optional<std::string>& source) {
  if ((!source && !may_be_hook(name_in_folder(path))) || !is_guarded_for_hooks(path)) return;
  const auto check = [&](const std::string& place) {
    if (would_bring_hook(path, place, source)) throw refused_change{path, cause::git_hook, path};
  };
  std::ranges::for_each(access_.users_hook_places, check);
  for (std::string top{folder_of(path)}; !top.empty(); top.resize(folder_of(top).size())) {
    for (const auto& kept : borrowed_by(top)) {
      if (is_within(kept, top)) check(below(kept, top));
    }
    if (access_.is_writable(top) && is_led_by_file(top))
      std::ranges::for_each((source ? recent_survey() : survey()).places, check);
  }
  if (source) return;
  const auto is_hook = [&] {
    return survey().has_folder(std::string{folder_of(path)}) || survey_.would_get_hook(path, "");
  };
  if (!is_hook()) return;
  is_survey_current_ = false;  // The repository may have been deleted since.
  if (is_hook()) throw refused_change{path, cause::git_hook, path};
}

/// For the hooks of a repository that does not lie above `path`.
void guard::check_distant_hooks(const std::string& path, const std::string& source,
                                const std::function<bool(std::size_t)>& may_bring_hook) {
  const auto passes = [&] { return !survey_.gap && !survey_.would_get_hook(path, source); };
  if (!is_guarded_for_hooks(path) || (is_survey_current_ && passes()) ||
      !may_bring_hook(max_entries_before_survey))
    return;
  take_survey();
  if (passes() || !may_bring_hook(SIZE_MAX)) return;
  if (survey_.gap) std::rethrow_exception(survey_.gap);
  throw refused_change{path, cause::git_hook, path};
}

/// Most links need no survey: they lead to no hook now, and any change that could give them one
/// will be checked in its turn.
bool guard::may_lead_to_hook(const std::string& link, const std::string& target,
                             std::size_t max_entries) const {
  const auto is_watched = [&](const std::string& path) {
    return is_guarded_for_hooks(path) && !is_package_folder(name_in_folder(path));
  };
  const auto is_read_only = [&](const auto& path) {
    return access_.at(path) == access_level::read;
  };
  const auto is_plain = [&](const std::string& each) {
    return is_read_only(each) || (is_watched(each) && !turns_back(link_target(each).value_or("")));
  };
  const link_route route{normal_path(folder_of(link), target)};
  if (turns_back(target) || !std::ranges::all_of(route.links, is_plain)) return true;
  std::error_code ignored;
  const auto kind = std::filesystem::status(route.end, ignored).type();
  if (is_read_only(route.end)) return kind != std::filesystem::file_type::regular;
  return !is_watched(route.end) || kind == std::filesystem::file_type::none ||
         (kind == std::filesystem::file_type::directory && may_carry_hook(route.end, max_entries));
}

void guard::check_new_work_tree(const std::string& path) {
  for (const auto& top : work_trees_led_by(path)) {
    const auto& rule = access_.rule_for(path);
    // One that a file already leads has been guarded all along.
    if (rule.level != access_level::write || rule.is_granted || is_led_by_file(top)) continue;
    for (const auto& place : survey().places) {
      if (holds_hook(top, place))
        throw refused_change{normal_path(top, place), cause::git_hook, path};
    }
    for (const auto& place : survey_.places) survey_.folders.insert(normal_path(top, place));
  }
}

bool guard::is_guarded_for_hooks(const std::string& path) const {
  const auto& rule = access_.rule_for(path);
  return rule.level == access_level::write && !rule.is_granted &&
         !is_among_packages(folder_of(below(path, rule.path)));
}

void guard::take_survey() {
  survey_ = hook_survey::of(access_);
  is_survey_current_ = true;
}

const hook_survey& guard::survey() {
  if (!is_survey_current_ || survey_.gap) take_survey();
  if (survey_.gap) std::rethrow_exception(survey_.gap);
  return survey_;
}

const hook_survey& guard::recent_survey() {
  const bool is_recent = survey_.made_at && elapsed_since(*survey_.made_at) < max_survey_age;
  return is_recent && !survey_.gap ? survey_ : survey();
}

const std::vector<std::string>& guard::borrowed_by(const std::string& folder) {
  if (const auto known = borrowed_.find(folder); known != borrowed_.end()) return known->second;
  if (borrowed_.size() >= max_remembered_folders) borrowed_.clear();
  return borrowed_[folder] = find_borrowed_by(folder);
}

std::vector<std::string> guard::find_borrowed_by(const std::string& folder) const {
  if (const auto found = repository::at(folder))
    return found->borrowed_files(access_.home(), access_.users_hook_places);
  if (::access(joined(folder, ".git").c_str(), F_OK) == 0)
    require_not_closed(repository::folder_named_at(folder), R_OK);
  return {};
}

}  // namespace bulkhead::os
