#include "tools/files/disk/sandbox_reach.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"
#include "sandbox/disk_gauge.hpp"
#include "sandbox/explanation.hpp"
#include "sandbox/scratch.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

bool has_own_tmp(const workspace_sandbox& sandbox) try {
  return sandbox.kind() == sandbox_kind::namespaces;
} catch (const failure&) {
  return false;  // No command runs, and each says why.
}

}  // namespace

sandbox_refusal::sandbox_refusal(const std::string& lead, blocked_access refused)
    : failure(error_class::denied, lead + ' ' + printable(refused.remedy)),
      blocked(std::move(refused)) {}

sandbox_reach::sandbox_reach(const workspace_sandbox& sandbox, bool has_commands, purpose use)
    : sandbox_(sandbox), has_commands_(has_commands), cell_(sandbox.current()), access_(cell_) {
  if (has_commands) access_.add(tmp_of(cell_), access_level::scratch);
  use == purpose::reading ? hide_users_secrets(access_, cell_)
                          : protect_users_files(access_, cell_);
  const bool may_show_toolchain = !cell_.granted.to_read.empty() || !cell_.read_roots.empty() ||
                                  access_.lies_in_shown_folder(cell_.home);
  if (cell_.is_personal() && may_show_toolchain) hide_toolchain_tokens(access_, cell_);
}

std::string sandbox_reach::on_disk(const std::string& path) const {
  const auto first = first_folder_in_tmp(path);
  if (!has_commands_ || first.empty() || access_.at(path) != access_level::none) return path;
  const std::string tmp = is_within(path, "/tmp") ? "/tmp" : "/var/tmp";
  const auto is_below_first = [&](const std::string& other) {
    return first != tmp && is_within(other, first);
  };
  const bool is_machines = is_below_first(cell_.home) ||
                           std::ranges::any_of(cell_.aliases, is_below_first, &path_alias::link) ||
                           std::ranges::any_of(access_.rules(), is_below_first, &access_rule::path);
  return is_machines || !has_own_tmp(sandbox_) ? path : joined(tmp_of(cell_), below(path, tmp));
}

std::optional<path_alias> sandbox_reach::tmp_around(const std::string& path) const {
  if (access_.at(path) != access_level::scratch) return std::nullopt;
  const scratch_space in_use{cell_};
  return path_alias{has_own_tmp(sandbox_) ? "/tmp" : tmp_of(cell_), tmp_of(cell_)};
}

void sandbox_reach::refuse(const std::string& path, bool writes, const std::string& lead) const {
  const auto blocked = writes ? explain({path, refused_change::cause::out_of_reach}, cell_)
                              : explain_read(path, cell_);
  throw sandbox_refusal{lead, blocked};
}

std::shared_ptr<const turn_at_names> sandbox_reach::allow(const std::string& path, bool is_folder,
                                                          const std::string& from) const try {
  const bool needs_turn = guard::depends_on_neighbours(path) || !from.empty();
  auto turn =
      needs_turn ? std::make_shared<const turn_at_names>(turn_at_names::open_for(cell_)) : nullptr;
  guard judge{access_};
  if (access_.at(path) == access_level::scratch) {
    scratch_space{cell_}.note_use();
    if (disk_gauge::of_scratch(cell_).is_full_now())
      throw refused_change{path, refused_change::cause::scratch_is_full};
  }
  for (std::string above{folder_of(path)}; !above.empty() && ::access(above.c_str(), F_OK) != 0;
       above = std::string{folder_of(above)})
    judge.allow_making_folder(above);
  if (!from.empty()) {
    judge.allow_moving(from, path);
  } else if (!is_folder) {
    judge.allow_writing(path);
  } else if (::access(path.c_str(), F_OK) != 0) {
    judge.allow_making_folder(path);
  }
  return turn;
} catch (const refused_change& refusal) {
  if (refusal.why == refused_change::cause::only_by_copying)
    throw failure{
        error_class::denied,
        "Nothing was moved: the sandbox must see each file of that folder. Run mv in a command."};
  throw explained(refusal);
}

void sandbox_reach::allow_removing(const std::vector<std::string>& paths) const try {
  guard judge{access_};
  for (const auto& each : paths) judge.allow_removing(each);
} catch (const refused_change& refusal) {
  throw explained(refusal);
}

sandbox_refusal sandbox_reach::explained(const refused_change& refusal) const {
  return {fmt::format("The sandbox does not let {} be changed.", in_quotes(refusal.path)),
          explain(refusal, cell_)};
}

std::shared_ptr<const sandbox_reach> sandbox_reach::with_all_that_commands_read() const {
  auto wider = std::make_shared<sandbox_reach>(*this);
  try {
    const view shown{cell_, sandbox_.kind()};
    for (const auto& rule : shown.access.rules()) {
      if (rule.level != access_level::hidden && access_.at(rule.path) != access_level::none)
        continue;
      // A command sees something else in these places: a home of its own, or what the kernel makes
      // up.
      const bool is_as_on_disk =
          rule.source.empty() && !is_within_any(rule.path, {"/dev", "/proc", "/sys"});
      if (is_as_on_disk &&
          (rule.level == access_level::read || rule.level == access_level::write)) {
        wider->access_.add(rule.path, access_level::read);
      } else if (!is_within(rule.path, "/tmp") || shown.access.lies_in_shown_folder(rule.path)) {
        wider->access_.add(rule.path, access_level::hidden);
      }
    }
  } catch (const std::exception&) {
    // No command runs, so none reads more.
  }
  return wider;
}

}  // namespace bulkhead::os
