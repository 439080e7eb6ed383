#include "changes/undo/version.hpp"

#include <algorithm>
#include <system_error>

#include "base/lines.hpp"
#include "changes/text.hpp"

namespace bulkhead::changes {
namespace {

/// Only the bits that the edit changed go back.
mode_t mode_without(const edit& made, mode_t now) {
  const auto changed = (made.before.mode ^ made.after.mode) & ALLPERMS;
  return (now & ~changed) | (made.before.mode & changed);
}

std::vector<piece> first_bytes(std::vector<piece> pieces, std::uint64_t size) {
  for (auto& each : pieces) {
    each.size = std::min(each.size, size);
    size -= each.size;
  }
  std::erase_if(pieces, [](const piece& each) { return each.size == 0; });
  return pieces;
}

bool is_sound(const std::string& copy, const file_state& state) {
  file_state found{.mode = state.mode, .size = state.length()};
  describe(found, bytes_of(os::open_file(copy, O_RDONLY).get()));
  return state.content.starts_with(found.content);
}

std::variant<version, obstacle> restored(const edit& made, const version& now, const store& kept) {
  const auto& before = made.before;
  version old{before};
  if (now.state.type() == before.type()) old.state.mode = mode_without(made, now.state.mode);
  if (!before.is_file()) return old;
  // What was written under several names is taken back under all, and under no name given since.
  if (before.inode == made.after.inode) old.state.inode = before.names > 1 ? now.state.inode : 0;
  if (before.start > 0 && before.start != made.after.start) return obstacle::not_kept;
  old.pieces = first_bytes(now.pieces, before.start);
  if (before.length() == 0) return old;
  const auto copy = kept.copy_of(before);
  if (copy.empty() || !is_sound(copy, before)) return obstacle::not_kept;
  old.pieces.push_back({piece::kept_copy, copy, before.length()});
  return old;
}

std::variant<version, obstacle> merged_with(const edit& made, const version& now,
                                            const store& kept) {
  const auto is_whole_and_small = [](const file_state& each) {
    return each.is_file() && each.size <= max_small_bytes;
  };
  if (!is_whole_and_small(now.state) || !is_whole_and_small(made.before) ||
      !is_whole_and_small(made.after) || made.before.start > 0)
    return obstacle::conflict;
  const auto before = kept_bytes(kept, made.before);
  const auto base = kept_bytes(kept, made.after);
  const auto current = now.bytes(kept.files)(0, now.state.size);
  if (!before) return obstacle::not_kept;
  if (!base || files::is_binary(*before) || files::is_binary(*base) || files::is_binary(current))
    return obstacle::conflict;
  auto text = merged(*base, current, *before);
  if (!text) return obstacle::conflict;
  if (*text == current) return now;
  const auto size = text->size();
  version both{.state = {.mode = mode_without(made, now.state.mode),
                         .size = size,
                         .modified_ns = now_ns(),
                         .inode = now.state.inode,
                         .names = now.state.names},
               .pieces = {{piece::in_memory, std::move(*text), size}},
               .is_merged = true};
  describe(both.state, both.bytes(kept.files));
  return both;
}

}  // namespace

os::descriptor piece::open(const tree& files) const {
  if (place == in_memory) return os::memory_file(path_or_bytes);
  if (place == kept_copy) return os::open_file(path_or_bytes, O_RDONLY);
  const auto found = files.find(path_or_bytes);
  if (!found.state.is_file())
    throw std::system_error{ENOENT, std::generic_category(), path_or_bytes};
  return found.open(O_RDONLY);
}

version version::on_disk(const std::string& path, const file_state& found) {
  version now{.state = found, .is_as_found = true};
  if (found.is_file()) now.pieces = {{piece::users_file, path, found.size}};
  return now;
}

byte_source version::bytes(const tree& files) const {
  return [this, &files](std::uint64_t offset, std::size_t size) {
    std::string read;
    for (const auto& each : pieces) {
      if (offset < each.size && read.size() < size) {
        const auto count = std::min(size - read.size(), each.size - offset);
        read += each.place == piece::in_memory ? each.path_or_bytes.substr(offset, count)
                                               : os::read_at(each.open(files).get(), offset, count);
      }
      offset -= std::min(offset, each.size);
    }
    return read;
  };
}

bool has_contents_of(const version& now, const file_state& state, const tree& files,
                     const earlier_times& earlier) {
  if (!state.is_file() || !now.state.is_file()) return have_same_content(now.state, state);
  if (now.state.size != state.size && state.staged.empty()) return false;
  auto seen = now.state;
  seen.start = state.start;
  describe(seen, now.bytes(files));
  if (!state.staged.empty() && seen.staged == state.staged) return true;
  if (!state.anchor.empty() && seen.anchor != state.anchor) return false;
  if (have_same_content(seen, state)) return true;
  if (state.has_digest()) return false;
  // It may differ only in its time, which its maker has set back or an undo has renewed.
  const auto is_no_later = [&](std::int64_t time) { return time <= state.modified_ns; };
  const bool is_that_version =
      (now.is_as_found && seen.is_untouched_since(state)) ||
      (earlier && std::ranges::any_of(earlier(seen.modified_ns), is_no_later));
  seen.modified_ns = state.modified_ns;
  return is_that_version && have_same_content(seen, state);
}

std::variant<version, obstacle> without(const edit& made, version now, const store& kept,
                                        const earlier_times& earlier) {
  if (made.leaves_content()) {
    if (now.state.type() == made.after.type()) now.state.mode = mode_without(made, now.state.mode);
    return now;
  }
  if (has_contents_of(now, made.after, kept.files, earlier)) return restored(made, now, kept);
  if (has_contents_of(now, made.before, kept.files, earlier)) return now;
  if (!made.before.staged.empty() && made.before.staged == made.after.staged) return now;
  return merged_with(made, now, kept);
}

std::optional<std::string> kept_bytes(const store& kept, const file_state& state) {
  if (state.length() == 0) return "";
  const auto copy = state.has_digest() ? kept.copy_of(state) : "";
  auto bytes = copy.empty() ? std::nullopt : os::start_of_file(copy, max_small_bytes);
  return bytes && digest_of(*bytes) == state.content ? bytes : std::nullopt;
}

}  // namespace bulkhead::changes
