#include "changes/undo/rollback.hpp"

#include <unistd.h>

#include <boost/range/adaptor/reversed.hpp>
#include <system_error>

#include "base/draft.hpp"
#include "base/failure.hpp"
#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "changes/history.hpp"
#include "changes/undo/plan.hpp"
#include "changes/undo/tree_writer.hpp"
#include "changes/undo/undo.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::string_view turn_file = "turn";
constexpr std::string_view next_turn_file = "next";

/// Whoever waits holds the next turn, so that a stream of writes cannot keep an undo out.
os::descriptor take_turn(const store& kept, os::holders allowed,
                         const std::function<bool()>& gives_up) {
  const auto next = os::open_file(kept.path(next_turn_file), O_RDWR | O_CREAT);
  auto turn = os::open_file(kept.path(turn_file), O_RDWR | O_CREAT);
  if (os::lock_unless(next.get(), os::holders::one, gives_up) &&
      os::lock_unless(turn.get(), allowed, gives_up))
    return turn;
  throw failure{error_class::conflict,
                "An undo is still running or waiting, so nothing was changed. Try again later."};
}

/// Or is still running, unless the caller has a turn.
bool was_cut_short(const change_keeping& keeping) {
  return ::access(os::joined(keeping.folder, undo_note).c_str(), F_OK) == 0;
}

bool is_within_any(std::string_view path, const std::set<std::string_view>& folders) {
  while (!path.empty() && !folders.contains(path)) path = os::folder_of(path);
  return !path.empty();
}

/// As a write that was cut short, or not synced, leaves it.
bool is_start_of(const version& now, const file_state& whole, const store& kept) {
  if (!now.state.is_file() || !whole.is_file() || now.state.size < whole.start ||
      now.state.size >= whole.size)
    return false;
  const auto bytes = now.bytes(kept.files);
  const auto copy = os::open_if_exists(kept.copy_of(whole), O_RDONLY);
  return copy &&
         have_same_bytes([&](auto offset, auto size) { return bytes(whole.start + offset, size); },
                         bytes_of(copy.get()), now.state.size - whole.start);
}

void take_back(const step& taken, const store& kept, tree_writer& writer) {
  const auto& files = kept.files;
  if (taken.is_move()) {
    if (files.find(taken.path).handle && !files.find(taken.from).handle)
      writer.move(taken.path, taken.from);
    return;
  }
  const edit made{taken.before, *taken.after};
  if (const auto folder = files.find(parent_of(taken.path)); made.after.is_file() && folder.handle)
    os::remove_draft(folder.handle.get());
  const auto now = version::on_disk(taken.path, files.find(taken.path).state);
  if (made.leaves_content() || has_contents_of(now, made.before, files)) {
    if (now.state.type() == made.before.type() && now.state.mode != made.before.mode)
      writer.mark(taken.path, made.before.mode);
    return;
  }
  // Anything else is what someone has made of it since.
  const bool is_ours = has_contents_of(now, made.after, files) || !now.state.exists() ||
                       is_start_of(now, made.after, kept) || is_start_of(now, made.before, kept);
  if (is_ours) writer.put(taken.path, now.state, made.before);
}

bool is_detaching(const step& taken) {
  return taken.is_move() ? is_set_aside(taken.path) : !taken.after->exists();
}

void roll_back_if_cut_short(const store& kept) {
  const auto note = os::read_if_exists(kept.path(undo_note));
  if (!note) return;
  const auto id = note->substr(0, note->find('\n'));
  const auto undo = is_change_id(id) ? open_change::take_over(kept, id) : nullptr;
  undo ? void(roll_back(kept, *undo)) : end_undo(kept);
}

}  // namespace

bool roll_back(const store& kept, open_change& undo) {
  const auto steps = undo.read();
  tree_writer writer{kept, steps.steps.size()};
  bool is_whole = true;
  std::set<std::string_view> not_attached;  // No step there has been taken.
  for (const auto& each : steps.steps) {
    if (each.is_move() && !is_detaching(each) && kept.files.find(each.from).handle)
      not_attached.insert(each.path);
  }
  const auto take_back_half = [&](bool detaching) {
    for (const auto& each : boost::adaptors::reverse(steps.steps)) {
      try {
        if (is_detaching(each) == detaching &&
            (detaching || !is_within_any(each.path, not_attached)))
          take_back(each, kept, writer);
      } catch (const undo_refused&) {
        // Someone has just changed it, and that stays.
      } catch (const std::system_error& error) {
        is_whole = is_whole && error.code() == std::errc::directory_not_empty;
      }
    }
    writer.sync();
  };
  if (steps.is_attaching) {
    take_back_half(false);
    undo.write(half_record(false));
    undo.sync();
  }
  take_back_half(true);
  ::unlink(kept.path(undo.id, summary_file).c_str());
  is_whole ? undo.discard() : undo.seal();
  end_undo(kept);
  return is_whole;
}

void end_undo(const store& kept) {
  ::unlink(kept.path(undo_note).c_str());
  store::usage{kept}.count_again();
}

os::descriptor take_turn_to_undo(const store& kept, const std::function<bool()>& gives_up) {
  auto turn = take_turn(kept, os::holders::one, gives_up);
  roll_back_if_cut_short(kept);
  return turn;
}

os::descriptor hold_off_undos(const store& kept, const std::function<bool()>& gives_up) try {
  if (auto turn = take_turn(kept, os::holders::many, gives_up); !was_cut_short(kept.keeping))
    return turn;
  auto turn = take_turn(kept, os::holders::one, gives_up);
  try {
    roll_back_if_cut_short(whole_store(kept.keeping));
  } catch (const std::runtime_error&) {
    // The write still needs its turn. The next undo tries again, and says what is wrong.
  }
  return turn;
} catch (const std::system_error&) {
  return {};
}

void recover(const change_keeping& keeping) try {
  if (!was_cut_short(keeping)) return;
  const auto kept = whole_store(keeping);
  const auto turn = os::lock_file(kept.path(turn_file), os::if_busy::fail);
  roll_back_if_cut_short(kept);
} catch (const std::runtime_error&) {
  // It must not stop the start. The next undo tries again, and says what is wrong.
}

}  // namespace bulkhead::changes
