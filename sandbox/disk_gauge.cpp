#include "sandbox/disk_gauge.hpp"

#include <sys/statvfs.h>

#include <algorithm>
#include <map>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "base/untrusted_tree.hpp"
#include "sandbox/own_files.hpp"
#include "sandbox/scratch.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t few_entries = 500;  // So few are walked every time.
constexpr int rest_per_walk = 1000;

}  // namespace

disk_gauge disk_gauge::of_scratch(const confinement& cell) {
  return {cell.folder + "/usage", {home_of(cell), tmp_of(cell)}, cell.max_scratch_bytes, false};
}

std::optional<disk_gauge> disk_gauge::of_share(const confinement& cell) {
  if (!cell.share) return std::nullopt;
  std::vector folders{home_of(cell), tmp_of(cell)};
  if (cell.changes) folders.push_back(cell.changes->folder);
  auto roots = cell.roots;
  std::ranges::sort(roots);
  for (const auto& root : roots) {
    if (!is_within_any(root, folders)) folders.push_back(root);
  }
  return disk_gauge{cell.folder + "/disk", std::move(folders), cell.share->disk_bytes, true};
}

bool disk_gauge::is_full() const {
  const auto last = read_note(note_);
  return last && std::cmp_greater(last->optional_number("bytes").value_or(0), max_bytes_) &&
         is_full_now();
}

bool disk_gauge::has_room_for(std::uint64_t bytes) const {
  const auto last = read_note(note_).value_or(record{""});
  const timestamp stale_at{milliseconds{last.optional_number("stale_at_ms").value_or(0)}};
  if (wall_clock_now() < stale_at) {
    const auto free = free_bytes();
    const auto most = static_cast<std::uint64_t>(
        last.number("bytes") + std::max<std::int64_t>(last.number("free") - free, 0));
    if (free != last.number("free")) remember(most, free, stale_at);
    if (most + bytes <= max_bytes_) return true;
  }
  return measure() + bytes <= max_bytes_;
}

std::uint64_t disk_gauge::measure() const {
  const auto began = steady_clock::now();
  const auto free = free_bytes();
  std::uint64_t bytes = 0;
  std::size_t entries = 0;
  for (const auto& folder : folders_) {
    const bool is_whole =
        visit_tree(AT_FDCWD, folder, [&](int, const std::string&, const struct stat& each) {
          ++entries;
          const auto names = S_ISDIR(each.st_mode) ? 1 : std::max<std::uint64_t>(each.st_nlink, 1);
          bytes += static_cast<std::uint64_t>(each.st_blocks) * 512 / names;
        });
    if (!is_whole && must_see_all_) bytes = std::max(bytes, max_bytes_ + 1);
  }
  const auto rest = std::chrono::ceil<milliseconds>((steady_clock::now() - began) * rest_per_walk);
  remember(bytes, free, entries > few_entries ? wall_clock_now() + rest : timestamp{});
  return bytes;
}

std::int64_t disk_gauge::free_bytes() const {
  std::map<unsigned long, std::int64_t> by_disk;
  for (const auto& folder : folders_) {
    if (struct statvfs disk{}; ::statvfs(folder.c_str(), &disk) == 0)
      by_disk[disk.f_fsid] = static_cast<std::int64_t>(disk.f_bfree * disk.f_frsize);
  }
  std::int64_t free = 0;
  for (const auto& [disk, bytes] : by_disk) free += bytes;
  return free;
}

void disk_gauge::remember(std::uint64_t bytes, std::int64_t free, timestamp stale_at) const {
  try_writing(note_, record{"usage"}
                         .add("bytes", bytes)
                         .add("free", free)
                         .add("stale_at_ms", stale_at.time_since_epoch().count())
                         .encode());
}

}  // namespace bulkhead::os
