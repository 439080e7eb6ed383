#include "tools/changes/sandbox_guard.hpp"

#include <fmt/format.h>

#include "base/utf8.hpp"
#include "tools/changes/change_view.hpp"

namespace bulkhead {

sandbox_guard::sandbox_guard(const workspace& place, const changes::tree& files, std::string id)
    : place_(place), files_(files), id_(std::move(id)) {
  if (!place.sandbox) return;
  access_ = os::sandbox_reach{*place.sandbox, false}.access();
  for (const auto& folder : files.repositories) access_->add(folder, os::access_level::write);
  guard_.emplace(*access_, place.sandbox->cell.home);
}

void sandbox_guard::require_writable(const std::string& path) {
  if (files_.covers(path) && (!access_ || access_->is_writable(path))) return;
  throw failure{
      error_class::denied,
      fmt::format("Nothing was changed: {} can no longer be written, or is in none of the "
                  "roots. Name the other `paths`.",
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
  throw failure{
      error_class::denied,
      fmt::format("Nothing was changed: beside other changes, {} could make something run outside "
                  "the sandbox. Undo with `since` and no `paths`, which goes back to just what "
                  "was there. Or the user can run: bulkhead undo {} --no-sandbox{}",
                  in_quotes(shown_path(refusal.path, place_)), id_,
                  place_.sandbox->cell.allow_flags)};
}

void sandbox_guard::ask_guard(const changes::step& next, const std::string& copy) {
  const auto& path = next.path;
  const auto& after = *next.after;
  if (next.is_move()) return guard_->allow_moving(next.from, path);
  if (!after.exists()) return guard_->allow_removing(path);
  if (after.is_link()) return guard_->allow_making_link(path);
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
