#include "changes/recording/recorder.hpp"

#include <algorithm>
#include <stdexcept>

#include "base/lines.hpp"
#include "base/path.hpp"
#include "changes/fingerprint.hpp"
#include "changes/store/clearing.hpp"

namespace bulkhead::changes {
namespace {

/// A smaller file is copied whole even for an append, so that later edits can be merged.
constexpr std::uint64_t max_bytes_copied_for_append = mib;
/// It is read into memory at the end.
constexpr std::uint64_t max_journal_bytes = 96 * mib;
constexpr std::size_t max_gaps = 20;
constexpr milliseconds sync_delay{1000};
constexpr milliseconds least_between_disk_looks{250};
constexpr milliseconds most_between_disk_looks = longest_silence - std::chrono::seconds{5};

bool is_write(intent wanted) {
  return wanted == intent::rewrite || wanted == intent::update || wanted == intent::append;
}

}  // namespace

recorder::watch::~watch() {
  const int error = errno;
  if (end_) end_(is_open_);
  errno = error;
}

recorder::recorder(const store& kept, heading head, os::secret_mask secrets, closings* watcher)
    : store_(kept),
      head_(std::move(head)),
      secrets_(std::move(secrets)),
      watcher_(watcher),
      classifier_(kept.files, kept.keeping.heavy_folders) {}

recorder::watch recorder::about_to(intent wanted, const std::string& path) {
  return guarded(path, [&] { return begin(wanted, path); });
}

recorder::watch recorder::about_to_move(const std::string& from, const std::string& to) {
  return guarded(store_.files.covers(to) ? to : from, [&] { return begin_move(from, to); });
}

void recorder::about_to_cut(const std::string& path) {
  guarded(path, [&] {
    const bool lacks_copy =
        has_appends() && written_->is_only_appended_to(store_.files.find(path).state);
    return lacks_copy ? begin(intent::rewrite, path) : nullptr;
  }).until_closed();
}

void recorder::note_exchange(const std::string& one, const std::string& other) {
  const auto& files = store_.files;
  if (!files.covers(one) || !files.covers(other)) {
    if (files.covers(one) || files.covers(other)) note_gap(files.covers(one) ? one : other);
    return;
  }
  attempt(one, [&] {
    const auto aside = one + '\0';  // No entry has that name.
    const auto move = [&](const std::string& from, const std::string& to, const file_state& moved) {
      if (write_down({to, {}, moved, from, moved}, intent::make, {}, false))
        written_->follow_move(from, to, moved);
    };
    move(one, aside, files.find(other).state);
    move(other, one, files.find(one).state);
    move(aside, other, files.find(other).state);
  });
}

recorder::watch recorder::guarded(const std::string& path,
                                  const std::function<watch::ending()>& start) {
  watch::ending end;
  if (store_.files.covers(path)) attempt(path, [&] { end = start(); });
  if (!end) return {};
  return watch{
      [this, path, end = std::move(end)](bool is_open) { attempt(path, [&] { end(is_open); }); }};
}

void recorder::attempt(const std::string& path, const std::function<void()>& work) try {
  work();
} catch (const std::exception&) {
  note_gap(path);
}

void recorder::note_gap(const std::string& missed) {
  note_unknown_change();
  if (gaps_.contains(missed)) return;
  // Past the first few, it is any path in that root.
  const auto& path = gaps_.size() < max_gaps || !store_.files.covers(missed)
                         ? missed
                         : store_.files.root_of(missed);
  if (!gaps_.insert(path).second) return;
  try {
    if (change_) return change_->write(gap_record(path));
  } catch (const std::exception&) {
    // The disk is full.
  }
  unrecorded_.push_back(path);
}

recorder::watch::ending recorder::begin(intent wanted, const std::string& path, bool is_leaving) {
  const auto found = store_.files.find(path);
  const auto& state = found.state;
  // Nothing of a socket can be put back, and what goes through a FIFO does not change it.
  if (S_ISSOCK(state.mode) || (is_write(wanted) && state.exists() && !state.is_file())) return {};
  if (written_ && is_write(wanted) && written_->reopen(found, wanted == intent::append))
    return [this, path](bool is_open) { written_->watch_again(store_.files.find(path), is_open); };
  auto begun = write_down({path, state}, wanted, found, is_leaving);
  if (!begun) return {};
  return [this, wanted, begun = std::move(*begun)](bool is_open) { end(begun, wanted, is_open); };
}

std::optional<recorder::begun_step> recorder::write_down(step taken, intent wanted,
                                                         const found_entry& found,
                                                         bool is_leaving) {
  const bool is_folder =
      wanted == intent::make_folder || taken.before.is_folder() || taken.moved.is_folder();
  const auto kind = classifier_.judge(taken.path, is_folder);
  if (!change_) {
    change_.emplace(store_, head_, secrets_);
    written_.emplace(store_, *change_, watcher_);
  }
  taken.is_output = kind.is_output != classifier::output::no;
  taken.at_ns = now_ns();
  // Build output must leave some of the journal to the user's own files.
  const auto limit = std::min(max_journal_bytes, store_.keeping.limits.max_bytes / 2);
  if (change_->journal_bytes() > (taken.is_output ? limit / 4 * 3 : limit)) {
    note_gap(kind.ignored.empty() ? taken.path : kind.ignored);
    return std::nullopt;
  }
  for (const auto& path : {kind.ignored, taken.is_move() && store_.files.covers(taken.from)
                                             ? classifier_.judge(taken.from, is_folder).ignored
                                             : ""}) {
    if (!path.empty() && ignored_.insert(path).second) change_->write(ignored_record(path));
  }
  begun_step begun{.taken = std::move(taken)};
  if (found.state.is_file() && wanted != intent::mark)
    keep(begun, wanted, found, {.is_leaving = is_leaving && wanted == intent::remove},
         kind.is_output);
  try {
    begun.number = change_->add(begun.taken);
  } catch (const std::exception&) {
    confirm(begun, found.state);
    throw;
  }
  // A file tool syncs what it writes at once, so the old contents must be safe first.
  if (watcher_ == nullptr && is_write(wanted) && begun.taken.before.exists()) change_->sync();
  if (!sync_at_ && !begun.taken.is_output && begun.taken.before.exists())
    sync_at_ = steady_clock::now() + sync_delay;
  return begun;
}

void recorder::keep(begun_step& begun, intent wanted, const found_entry& found, keep_order order,
                    classifier::output is_output) {
  auto& before = begun.taken.before;
  if (before.names == 1) written_->conclude(found);
  if (const auto* own = written_->own_version(before);
      own != nullptr && (own->start == 0 || wanted == intent::append)) {
    before = *own;
    before.mode = found.state.mode;
    return;
  }
  if (wanted == intent::append && before.size > max_bytes_copied_for_append)
    before.start = before.size;
  try {
    const auto file = found.open(O_RDONLY);
    const auto bytes = describe(before, bytes_of(file.get()));
    const auto& path = begun.taken.path;
    const bool is_built =
        is_compiled({}, bytes) || (is_compiled(path) && files::is_binary(bytes)) ||
        (is_output == classifier::output::yes && is_in_build_folder(path, store_.keeping));
    const bool is_ignored = is_output == classifier::output::yes ||
                            (is_output == classifier::output::if_binary && files::is_binary(bytes));
    order.is_output = is_built || (is_ignored && !is_database(bytes));
    order.right = is_built                   ? claim::on_output
                  : order.is_output          ? claim::on_ignored
                  : wanted == intent::update ? claim::at_the_end
                                             : claim::on_oldest;
    begun.own_copy = change_->contents().keep(file, before, bytes, order);
  } catch (const std::exception&) {
    before = found.state;  // It names no copy, and is reported as not kept.
  }
}

void recorder::confirm(const begun_step& begun, const file_state& now) {
  const auto& before = begun.taken.before;
  const bool has_left = now.inode != before.inode;
  if (!begun.own_copy.empty()) change_->contents().confirm(begun.own_copy, has_left);
  if (has_left && before.names == 1) written_->forget(before);
}

void recorder::end(const begun_step& begun, intent wanted, bool is_open) {
  const auto& taken = begun.taken;
  const auto found = store_.files.find(taken.path);
  confirm(begun, found.state);
  if (!found.state.is_file() || wanted == intent::mark)
    return change_->write(outcome_record(begun.number, found.state));
  classifier_.note_written(taken.path);
  written_->add({begun.number, taken.path, taken.before, taken.is_output}, found, is_open);
}

recorder::watch::ending recorder::begin_move(const std::string& from, const std::string& to) {
  const auto& files = store_.files;
  if (!files.covers(from) || !files.covers(to)) return begin_crossing(from, to);
  const auto source = files.find(from);
  const auto target = files.find(to);
  const auto folder = files.find(parent_of(to));
  if (!source.handle || !folder.handle || source.state.inode == target.state.inode) return {};
  if (os::status_of(source.handle.get()).st_dev != os::status_of(folder.handle.get()).st_dev)
    return begin_crossing(from, to);
  auto begun = write_down({to, target.state, {}, from, source.state}, intent::remove, target, true);
  if (!begun) return {};
  return [this, begun = std::move(*begun)](bool) {
    const auto& taken = begun.taken;
    const auto now = store_.files.find(taken.path).state;
    confirm(begun, now);
    change_->write(outcome_record(begun.number, now));
    if (now.inode != taken.moved.inode) return;
    written_->follow_move(taken.from, taken.path, taken.moved);
    classifier_.note_written(taken.path);
  };
}

/// No rename could take it back, so all of it is removed at one end and made at the other.
recorder::watch::ending recorder::begin_crossing(const std::string& from, const std::string& to) {
  std::vector<watch::ending> removals;
  const auto remove = [&](const std::string& path, bool) {
    if (auto end = begin(intent::remove, path, false)) removals.push_back(std::move(end));
  };
  if (store_.files.covers(from)) walk(from, true, remove);
  const bool arrives = store_.files.covers(to);
  const auto replaced = arrives ? store_.files.find(to).state : file_state{};
  if (replaced.exists()) remove(to, false);
  return [this, to, arrives, replaced, removals = std::move(removals)](bool) {
    for (const auto& end : removals) end(false);
    if (!arrives || store_.files.find(to).state.inode == replaced.inode) return;
    walk(to, false, [&](const std::string& path, bool is_folder) {
      if (path == to && replaced.exists()) return;
      const auto wanted = is_folder ? intent::make_folder : intent::make;
      if (const auto begun = write_down({path}, wanted, {}, false)) end(*begun, wanted, false);
    });
  };
}

void recorder::walk(const std::string& path, bool is_deepest_first,
                    const std::function<void(const std::string&, bool)>& visit) const {
  auto found = store_.files.find(path);
  const bool is_folder = found.state.is_folder();
  if (!found.handle) return;
  const auto names =
      is_folder ? os::names_in(os::path_of(found.handle.get())) : std::vector<std::string>{};
  found.handle = {};
  if (!is_deepest_first) visit(path, is_folder);
  for (const auto& name : names) walk(os::joined(path, name), is_deepest_first, visit);
  if (is_deepest_first) visit(path, is_folder);
}

std::optional<steady_clock::time_point> recorder::next_duty() const {
  if (!written_) return std::nullopt;
  auto next = written_->has_open_files() ? std::optional{disk_look_at_} : std::nullopt;
  for (const auto& each : {sync_at_, written_->next_look()}) {
    if (each && (!next || *each < *next)) next = each;
  }
  return next;
}

void recorder::catch_up(const std::vector<int>& closed) {
  if (!change_) return;
  attempt(store_.keeping.roots.front(), [&] {
    written_->catch_up(closed);
    const auto now = steady_clock::now();
    if (now >= disk_look_at_) {  // We do not see a command's writes, only that the disk fills.
      const auto spare = store_.spare_disk_bytes();
      between_disk_looks_ = spare + static_cast<std::int64_t>(mib) < spare_disk_bytes_
                                ? least_between_disk_looks
                                : std::clamp(between_disk_looks_ * 2, least_between_disk_looks,
                                             most_between_disk_looks);
      disk_look_at_ = now + between_disk_looks_;
      change_->show_life();
      if ((spare_disk_bytes_ = spare) < 0) give_way(store_);
    }
    if (!sync_at_ || now < *sync_at_) return;
    sync_at_.reset();
    change_->sync();
  });
}

void recorder::finish() {
  if (!change_) return;
  const auto& root = store_.keeping.roots.front();
  attempt(root, [&] { written_->conclude_all(); });
  try {
    for (const auto& path : unrecorded_) change_->write(gap_record(path));
    change_->seal();
    unrecorded_.clear();
    remove_expired_if_due(store_);
  } catch (const std::exception&) {
    // Whoever looks next finds it cut short, and seals it.
  }
  written_.reset();
  change_.reset();
}

}  // namespace bulkhead::changes
