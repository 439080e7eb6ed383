#pragma once

/// A job's output: files named `log.OFFSET`, each holding the bytes from that offset on.
/// Dropping the oldest file frees space and leaves every offset as it was.
///
/// So what is missing before the first file was dropped. What is missing after it is what the disk
/// did not take: the first file stays even if it is empty, to tell the two apart.

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace bulkhead::os {

struct log_segment {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  std::uint64_t end() const { return offset + size; }
};

class log_writer {
 public:
  /// Keeps the newest `max_bytes`, or at least seven eighths of that.
  log_writer(std::string folder, std::uint64_t max_bytes);

  /// Never fails: what the disk does not take becomes a gap, so that the command goes on.
  void append(std::string_view bytes);

  void sync() const;
  std::uint64_t total_bytes() const { return total_bytes_; }

 private:
  bool start_segment();
  std::size_t write_some(std::string_view bytes);

  std::string folder_;
  std::uint64_t max_bytes_;
  std::uint64_t segment_bytes_;
  std::uint64_t total_bytes_ = 0;
  std::uint64_t stored_bytes_ = 0;
  std::deque<log_segment> segments_;
  descriptor newest_;
};

/// Deletes every segment.
void remove_log(const std::string& folder);

/// The log as it was at construction.
class log_reader {
 public:
  explicit log_reader(std::string folder);

  std::uint64_t end() const { return segments_.empty() ? 0 : segments_.back().end(); }
  std::uint64_t stored_bytes() const;
  const std::vector<log_segment>& segments() const { return segments_; }

  /// When it last grew, or else was made.
  timestamp written_at() const { return written_at_; }

  /// How many of the bytes from `from` up to `to` are missing because the disk did not take them.
  std::uint64_t refused_bytes(std::uint64_t from, std::uint64_t to) const;

  struct extract {
    std::uint64_t offset;  // Later than was asked for if those bytes are gone.
    std::string bytes;     // Contiguous: they stop at a gap.
  };
  extract read(std::uint64_t offset, std::size_t max_bytes) const;

 private:
  std::string folder_;
  std::vector<log_segment> segments_;
  timestamp written_at_;
  std::uint64_t dropped_up_to_ = 0;  // The last segment that went as it was being listed.
};

}  // namespace bulkhead::os
