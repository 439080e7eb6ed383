#include "tools/changes/sandbox_guard.hpp"

#include <fmt/format.h>

#include "base/utf8.hpp"
#include "sandbox/git_settings.hpp"
#include "tools/changes/change_view.hpp"

namespace bulkhead {
namespace {

/// These names are guarded whatever lies around them, so what was kept from there is no command's
/// work. That does not hold for what a link or a setting leads to.
bool is_users_own(const changes::step& next, const std::string& copy,
                  const os::refused_change& refusal) {
  const auto& after = *next.after;
  if (next.is_move() || next.before.exists() || after.names > 1 ||
      !(after.is_folder() || (after.is_file() && (after.mode & (S_ISUID | S_ISGID)) == 0)))
    return false;
  if (refusal.why == os::refused_change::cause::project_settings) return true;
  if (os::folder_of(next.path).ends_with(after.is_file() ? "/.git/hooks" : "/.git")) return true;
  const auto settings = os::git_settings::in_file(copy);
  return next.path.ends_with("/.git/config") && !copy.empty() &&
         after.size < os::max_git_settings_bytes && settings.is_whole &&
         std::ranges::none_of(settings.all, [](const os::git_setting& each) {
           return each.is_include() || each.name() == "core.hookspath" ||
                  each.name() == "extensions.worktreeconfig";
         });
}

}  // namespace

sandbox_guard::sandbox_guard(const workspace& place, const changes::tree& files)
    : place_(place), files_(files) {
  if (!place.sandbox) return;
  access_ = os::sandbox_reach{*place.sandbox, false}.access();
  for (const auto& folder : files.repositories) access_->add(folder, os::access_level::write);
  guard_.emplace(*access_);
}

void sandbox_guard::require_writable(const std::string& path) {
  if (files_.covers(path) && (!access_ || access_->is_writable(path))) return;
  throw failure{
      error_class::denied,
      fmt::format("Nothing was changed: {} can no longer be written, or is in none of the "
                  "roots. Undo the rest with `paths`.",
                  in_quotes(shown_path(path, place_)))};
}

std::shared_ptr<const void> sandbox_guard::take_turn() {
  if (!place_.sandbox) return nullptr;
  return std::make_shared<const os::turn_at_names>(
      os::turn_at_names::open_for(place_.sandbox->cell));
}

void sandbox_guard::allow(const changes::step& next, const std::string& copy) try {
  if (guard_) ask_guard(next, copy);
} catch (const os::refused_change& refusal) {
  if (!has_moved_folder_ && is_users_own(next, copy, refusal)) return;
  throw failure{error_class::denied,
                fmt::format("Nothing was changed: to restore {} could make something run outside "
                            "the sandbox, unless all goes back to just "
                            "what was there. For that, use `since` and no `paths`. Or look at the "
                            "diff, and do the same undo in a "
                            "terminal, with bulkhead undo --no-sandbox.",
                            in_quotes(shown_path(refusal.path, place_)))};
}

void sandbox_guard::ask_guard(const changes::step& next, const std::string& copy) {
  const auto& path = next.path;
  const auto& after = *next.after;
  if (next.is_move()) return guard_->allow_moving(next.from, path);
  if (!after.exists()) return guard_->allow_removing(path);
  if (after.is_link()) return guard_->allow_making_link(path, std::nullopt);
  if (after.is_file() && (after.mode & (S_ISUID | S_ISGID)) != 0)
    throw os::refused_change{path, os::refused_change::cause::set_user_id};
  if (copy.empty() && changes::have_same_content(next.before, after))
    return guard_->allow_marking(path);
  if (after.is_folder()) return guard_->allow_making_folder(path);
  if (guard_->is_git_settings(path) && after.start == 0 && !copy.empty())
    return guard_->allow_git_settings(copy, path);
  guard_->allow_writing(path);
}

}  // namespace bulkhead
