#include "changes/recording/written_files.hpp"

#include <system_error>

#include "base/lease.hpp"
#include "base/lines.hpp"
#include "base/path.hpp"
#include "changes/fingerprint.hpp"

namespace bulkhead::changes {
namespace {

/// The kernel tells of a closing just before it stops counting that writer.
constexpr milliseconds second_look{1};
constexpr milliseconds between_unwatched_looks{50};
/// A loop that opens one file for each line must not have it read each time.
constexpr int steps_before_busy = 8;
constexpr milliseconds rest_of_busy_file{200};

/// New files are copied only for their diffs, so a command that makes thousands pays for a few.
constexpr std::uint64_t diff_bytes_at_once = 4 * mib;
constexpr std::uint64_t diff_bytes_per_ms = 16;
constexpr std::uint64_t least_diff_cost = 32 * kib;

os::descriptor open_if_readable(const found_entry& found) try {
  return found.open(O_RDONLY);
} catch (const std::system_error&) {
  return {};
}

}  // namespace

const file_state* written_files::own_version(const file_state& found) const {
  const auto own = own_.find(found.inode);
  const bool holds = own != own_.end() && found.is_file() && found.names == 1 &&
                     found.is_untouched_since(own->second.state);
  return holds ? &own->second.state : nullptr;
}

bool written_files::is_only_appended_to(const file_state& found) const {
  const auto file = open_.find(found.inode);
  return file != open_.end() && file->second.before.start > 0;
}

void written_files::add(writing begun, const found_entry& found, bool is_open) {
  if (open_.contains(found.state.inode))  // This is another name for it.
    return change_.write(outcome_record(begun.step, outcome_of(begun, found, {})));
  appends_ += begun.before.start > 0 ? 1 : 0;
  auto& file = open_[found.state.inode] = {std::move(begun)};
  if (const auto own = own_.find(found.state.inode);
      own != own_.end() && own->second.steps >= steps_before_busy)
    file.rests_until = steady_clock::now() + rest_of_busy_file;
  watch_again(found, is_open);
}

bool written_files::reopen(const found_entry& found, bool appends) {
  const auto file = open_.find(found.state.inode);
  if (file == open_.end()) return false;
  auto& known = file->second;
  if ((known.closed_as && !found.state.is_untouched_since(*known.closed_as)) ||
      (known.before.start > 0 && !appends)) {
    conclude(file, found);
    return false;
  }
  known.closed_as.reset();
  ++known.closings_due;
  return true;
}

void written_files::watch_again(const found_entry& found, bool is_open) {
  const auto file = open_.find(found.state.inode);
  if (file == open_.end()) return;
  if (watcher_ == nullptr) return conclude(file, found);
  is_open ? watch(file, found) : look(file, true);
}

void written_files::watch(place file, const found_entry& found) {
  watched_.erase(file->second.watch);
  file->second.watch = watcher_->watch(found.handle.get());
  if (file->second.watch >= 0) return void(watched_[file->second.watch] = file->first);
  looks_.emplace(steady_clock::now() + between_unwatched_looks, file->first);
}

void written_files::conclude(const found_entry& found) {
  if (const auto file = open_.find(found.state.inode); file != open_.end()) conclude(file, found);
}

void written_files::follow_move(const std::string& from, const std::string& to,
                                const file_state& moved) {
  const auto follow = [&](open_file& file) {
    if (os::is_within(file.path, from)) file.path = moved_with(file.path, from, to);
  };
  if (moved.is_folder()) {
    for (auto& [inode, file] : open_) follow(file);
  } else if (const auto file = open_.find(moved.inode); file != open_.end()) {
    follow(file->second);
  }
}

std::optional<steady_clock::time_point> written_files::next_look() const {
  return looks_.empty() ? std::nullopt : std::optional{looks_.begin()->first};
}

void written_files::catch_up(const std::vector<int>& closed) {
  for (const int number : closed) {
    if (number == closings::overflow) {
      for (const auto& [inode, file] : open_) looks_.emplace(steady_clock::now(), inode);
    }
    const auto inode = watched_.extract(number);
    const auto file = inode ? open_.find(inode.mapped()) : open_.end();
    if (file == open_.end()) continue;
    --file->second.closings_due;
    look(file, true);
  }
  while (!looks_.empty() && looks_.begin()->first <= steady_clock::now()) {
    const auto file = open_.find(looks_.extract(looks_.begin()).value().second);
    if (file != open_.end()) look(file, false);
  }
}

void written_files::look(place file, bool has_just_closed) {
  auto& known = file->second;
  const auto now = steady_clock::now();
  const auto found = store_.files.find(known.path);
  if (found.state.inode != file->first) return conclude(file, found);
  auto contents = known.closed_as ? os::descriptor{} : open_if_readable(found);
  if (contents && os::has_writer(contents.get()) == true) {
    if (has_just_closed || known.watch < 0) watch(file, found);
    if (has_just_closed) looks_.emplace(now + second_look, file->first);
    return;
  }
  if (now >= known.rests_until) return conclude(file, found, std::move(contents));
  if (!known.closed_as) known.closed_as = found.state;
  looks_.emplace(known.rests_until, file->first);
}

void written_files::conclude_all() {
  while (!open_.empty()) {
    const auto found = store_.files.find(open_.begin()->second.path);
    auto contents = found.state.is_file() ? open_if_readable(found) : os::descriptor{};
    if (os::has_writer(contents.get()) == true) open_.begin()->second.closings_due = -1;
    conclude(open_.begin(), found, std::move(contents));
  }
}

void written_files::conclude(place file, const found_entry& found, os::descriptor contents) {
  const auto inode = file->first;
  const auto known = std::move(open_.extract(file).mapped());
  watched_.erase(known.watch);
  appends_ -= known.before.start > 0 ? 1 : 0;
  auto after = known.closed_as.value_or(changed_by_another);
  if (known.closed_as && after.size >= known.before.start) after.start = known.before.start;
  if (known.closed_as ? found.state.is_untouched_since(after) : found.state.inode == inode) {
    after = outcome_of(known, found, std::move(contents));
    auto& own = own_[inode];
    own = {after, own.steps + 1};
    if (have_same_content(known.before, after))
      own.state.content = known.before.content;  // It names the copy.
  }
  after.has_other_writer =
      known.closings_due < 0 && !have_same_content(known.before, after) ? 1 : 0;
  change_.write(outcome_record(known.step, after));
}

file_state written_files::outcome_of(const writing& begun, const found_entry& found,
                                     os::descriptor contents) {
  if (!contents && !(contents = open_if_readable(found))) return found.state;
  std::string bytes;
  auto before = begun.before;
  auto after = state_after(before, found, contents, &bytes);
  if (have_same_content(before, after)) return after;
  before.change_id = std::make_shared<const std::string>(change_.id);
  if (after.is_small()) {
    const bool changes_users_file =
        before.is_file() && !begun.is_output && !own_.contains(after.inode);
    if (!files::is_binary(bytes) && (changes_users_file || may_keep_for_diff(after.length())))
      change_.keep_for_diff(contents, after, bytes, begun.is_output);
  } else if (const auto copy = before.size == after.size ? store_.copy_of(before) : "";
             !copy.empty() && after.start == 0) {
    const auto old = os::open_file(copy, O_RDONLY);
    if (is_copy_of(contents.get(), 0, after.size, old.get()))
      after.same_as_ns = before.modified_ns;  // As after `touch`.
  }
  return after;
}

bool written_files::may_keep_for_diff(std::uint64_t bytes) {
  const auto earned =
      static_cast<std::uint64_t>(elapsed_since(began_at_).count()) * diff_bytes_per_ms;
  const auto total = bytes_for_diffs_ + std::max(bytes, least_diff_cost);
  if (total > diff_bytes_at_once + earned) return false;
  bytes_for_diffs_ = total;
  return true;
}

}  // namespace bulkhead::changes
