#include "changes/store/open_change.hpp"

#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <unordered_set>

#include "base/lines.hpp"
#include "changes/fingerprint.hpp"
#include "changes/store/clearing.hpp"

namespace bulkhead::changes {
namespace {

os::descriptor begin_journal(const store& kept, const std::string& id) {
  const store::usage turn{kept};  // Or the folder could be taken for one that a crash has left.
  os::checked(::mkdir(kept.path(id).c_str(), 0700), kept.keeping.folder);
  os::descriptor steps{
      ::open(kept.path(id, journal_file).c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600)};
  if (steps && os::try_lock(steps)) return steps;
  const std::system_error error{errno, std::generic_category(), kept.keeping.folder};
  ::rmdir(kept.path(id).c_str());
  throw std::system_error{error};
}

/// What an undo needs, and what a diff or a merge can use.
std::unordered_set<std::string_view> contents_used_by(const std::vector<effect>& effects) {
  std::unordered_set<std::string_view> used;
  for (const auto& made : effects) {
    for (const auto& each : made.edits) {
      if (each.needs_copy()) used.insert(each.before.content);
      if (each.after.has_digest() && !each.leaves_content()) used.insert(each.after.content);
    }
  }
  return used;
}

}  // namespace

open_change::open_change(const store& kept, std::string id, os::descriptor steps)
    : id(std::move(id)),
      store_(kept),
      room_(kept, this->id),
      copies_(kept, this->id, room_),
      journal_(std::move(steps)) {}

open_change::open_change(const store& kept, heading head, os::secret_mask secrets)
    : open_change(kept, head.id, begin_journal(kept, head.id)) {
  secrets_ = std::move(secrets);
  head.started_ns = now_ns();
  head.roots = kept.keeping.roots;
  head.repositories = kept.files.repositories;
  head.limits = kept.keeping.limits;
  try {
    room_.take(bytes_per_change, claim::regardless);
    write(to_record(head));
  } catch (const std::system_error&) {
    discard();
    throw;
  }
}

std::unique_ptr<open_change> open_change::take_over(const store& kept, const std::string& id) {
  const auto path = kept.path(id, journal_file);
  auto steps = os::open_if_exists(path, O_WRONLY | O_APPEND);
  const auto so_far = steps && os::try_lock(steps) ? journal::in_file(path) : std::nullopt;
  if (!so_far) return nullptr;
  if (std::cmp_greater(os::status_of(steps.get()).st_size, so_far->bytes))
    os::checked(::ftruncate(steps.get(), static_cast<off_t>(so_far->bytes)), path);
  std::unique_ptr<open_change> taken{new open_change{kept, id, std::move(steps)}};
  taken->journal_bytes_ = so_far->bytes;
  taken->steps_ = so_far->steps.size();
  return taken;
}

std::size_t open_change::add(const step& taken) {
  write(to_record(taken));
  return steps_++;
}

void open_change::write(const os::record& fields) {
  const auto bytes = fields.encode();
  room_.take(bytes.size(), claim::regardless);
  for (bool has_made_way = false;; has_made_way = true) {
    try {
      os::write_all(journal_.get(), bytes, store_.keeping.folder);
      break;
    } catch (const std::system_error&) {
      // Half a record would hide all that follow.
      os::checked(::ftruncate(journal_.get(), static_cast<off_t>(journal_bytes_)), "ftruncate");
      if (has_made_way) throw;
      give_way(store_);
    }
  }
  journal_bytes_ += bytes.size();
}

journal open_change::read() const {
  auto steps = journal::in_file(store_.path(id, journal_file));
  if (!steps) throw std::system_error{ENOENT, std::generic_category(), store_.keeping.folder};
  return std::move(*steps);
}

void open_change::show_life() const {
  ::futimens(journal_.get(), nullptr);
}

void open_change::sync() {
  ::sync_file_range(journal_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
  copies_.sync();
  os::checked(::fdatasync(journal_.get()), store_.keeping.folder);
  if (!std::exchange(has_synced_name_, true)) os::sync_path(store_.path({}));
}

void open_change::keep_for_diff(const os::descriptor& file, file_state& state,
                                std::string_view bytes, bool is_output) {
  if (!files::is_binary(bytes) && secrets_ && secrets_->find(bytes).empty())
    copies_.keep(file, state, bytes, {is_output ? claim::on_output : claim::on_ignored, is_output});
}

/// A later edit can be merged only against what the change left.
void open_change::keep_last_version(const effect& made) try {
  const auto& last = made.last();
  if (made.is_output || !made.first().is_file() || !last.has_digest() ||
      made.edits.back().leaves_content())
    return;
  if (store_.copy_of(last).starts_with(store_.path(id))) return;
  const auto found = store_.files.find(made.path);
  if (!found.state.is_file() || found.state.size != last.size) return;
  const auto file = found.open(O_RDONLY);
  std::string bytes;
  auto now = state_after(last, found, file, &bytes);
  if (now.content == last.content) keep_for_diff(file, now, bytes, false);
} catch (const std::system_error&) {
  // Then a later edit is a conflict.
}

void open_change::seal() {
  auto steps = read();
  for (const auto number : steps.complete_from(store_.files))
    write(outcome_record(number, *steps.steps[number].after));
  const auto effects = effects_of(std::exchange(steps.steps, {}));
  if (effects.empty() && steps.gaps.empty()) return discard();
  for (const auto& each : effects) keep_last_version(each);
  const auto used = contents_used_by(effects);
  {
    store::usage turn{store_};
    room_.close(turn);
    turn.remove_copies(id, [&](auto name) {
      return !used.contains(content_in(name)) || copies_.is_surplus(name);
    });
  }
  sync();

  store::usage turn{store_};
  room_.settle(turn);
  auto told = summary::of(list_effects(effects, steps.ignored, store_.reliance_on(id)), steps.gaps);
  told.is_only_output = std::ranges::all_of(effects, &effect::is_output) &&
                        told.in_own_copies.count == 0 && !told.has_gaps;
  write_summary(store_, id, told);
}

void open_change::discard() {
  store::usage used{store_};
  room_.close(used);
  used.remove_change(id);
  room_.settle(used);
}

}  // namespace bulkhead::changes
