#include "keeper/job_log.hpp"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <memory>

namespace bulkhead::os {
namespace {

constexpr std::string_view prefix = "log.";

/// Padded so that `cat log.*` gives the output in order.
std::string segment_path(const std::string& folder, std::uint64_t offset) {
  const auto digits = std::to_string(offset);
  return folder + '/' + std::string{prefix} + std::string(20 - digits.size(), '0') + digits;
}

}  // namespace

log_writer::log_writer(std::string folder, std::uint64_t max_bytes)
    : folder_(std::move(folder)),
      max_bytes_(max_bytes),
      segment_bytes_(std::max<std::uint64_t>(max_bytes / 8, 1)) {
  start_segment();
}

void log_writer::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = write_some(bytes);
    const auto handled = written > 0 ? written : bytes.size();
    total_bytes_ += handled;
    bytes.remove_prefix(handled);
  }
}

bool log_writer::start_segment() {
  const auto path = segment_path(folder_, total_bytes_);
  descriptor next{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  if (!next) return false;
  if (segments_.size() > 1 && segments_.back().size == 0) {  // The disk took none of it.
    ::unlink(segment_path(folder_, segments_.back().offset).c_str());
    segments_.pop_back();
  }
  newest_ = std::move(next);
  segments_.push_back({total_bytes_, 0});
  return true;
}

std::size_t log_writer::write_some(std::string_view bytes) {
  const bool goes_on = !segments_.empty() && segments_.back().size < segment_bytes_ &&
                       segments_.back().end() == total_bytes_;
  if (!goes_on && !start_segment()) return 0;
  const auto size = std::min<std::uint64_t>(bytes.size(), segment_bytes_ - segments_.back().size);
  while (stored_bytes_ + size > max_bytes_ && segments_.size() > 1) {
    ::unlink(segment_path(folder_, segments_.front().offset).c_str());
    stored_bytes_ -= segments_.front().size;
    segments_.pop_front();
  }
  const auto written =
      static_cast<std::size_t>(std::max<ssize_t>(::write(newest_.get(), bytes.data(), size), 0));
  segments_.back().size += written;
  stored_bytes_ += written;
  return written;
}

void log_writer::sync() const {
  for (const auto& segment : segments_) {
    if (segment.size == 0) continue;
    const auto path = segment_path(folder_, segment.offset);
    // A log that cannot be synced must not keep the exit from being recorded.
    ::fdatasync(descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC)}.get());
  }
}

void remove_log(const std::string& folder) {
  const log_reader log{folder};
  for (const auto& segment : log.segments()) ::unlink(segment_path(folder, segment.offset).c_str());
}

log_reader::log_reader(std::string folder) : folder_(std::move(folder)) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing{::opendir(folder_.c_str()), ::closedir};
  if (!listing && errno != ENOENT) throw_errno(folder_);
  while (const auto* file = listing ? ::readdir(listing.get()) : nullptr) {
    const std::string_view name = file->d_name;
    struct statx status {};
    if (!name.starts_with(prefix)) continue;
    std::uint64_t offset = 0;
    std::from_chars(name.begin() + prefix.size(), name.end(), offset);
    // NFS would otherwise give the size of a moment ago.
    if (::statx(::dirfd(listing.get()), file->d_name, AT_STATX_FORCE_SYNC, STATX_SIZE | STATX_MTIME,
                &status) == 0) {
      segments_.push_back({offset, status.stx_size});
      written_at_ =
          std::max(written_at_, timestamp{milliseconds{status.stx_mtime.tv_sec * 1000 +
                                                       status.stx_mtime.tv_nsec / 1'000'000}});
    } else {
      dropped_up_to_ = std::max(dropped_up_to_, offset);
    }
  }
  std::sort(segments_.begin(), segments_.end(),
            [](const log_segment& a, const log_segment& b) { return a.offset < b.offset; });
}

std::uint64_t log_reader::stored_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& segment : segments_) bytes += segment.size;
  return bytes;
}

std::uint64_t log_reader::refused_bytes(std::uint64_t from, std::uint64_t to) const {
  std::uint64_t bytes = 0;
  for (auto segment = segments_.begin(); segment != segments_.end(); ++segment) {
    if (segment->offset < dropped_up_to_) continue;
    const auto next = std::next(segment);
    const auto gap_start = std::max(segment->end(), from);
    const auto gap_end = next == segments_.end() ? to : std::min(next->offset, to);
    bytes += gap_end - std::min(gap_start, gap_end);
  }
  return bytes;
}

log_reader::extract log_reader::read(std::uint64_t offset, std::size_t max_bytes) const {
  extract found{offset, {}};
  for (const auto& segment : segments_) {
    if (segment.end() <= offset) continue;
    if (found.bytes.empty()) found.offset = std::max(offset, segment.offset);
    const auto position = found.offset + found.bytes.size();
    if (position < segment.offset || found.bytes.size() == max_bytes) break;
    // The keeper may have dropped the file since it was listed.
    if (const auto file = open_if_exists(segment_path(folder_, segment.offset), O_RDONLY)) {
      const auto size = std::min(max_bytes - found.bytes.size(), segment.end() - position);
      auto more = read_at(file.get(), position - segment.offset, size);
      found.bytes = found.bytes.empty() ? std::move(more) : std::move(found.bytes) + more;
    }
  }
  return found;
}

}  // namespace bulkhead::os
