#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "base/output_view.hpp"
#include "keeper/job_log.hpp"
#include "messages/job.hpp"
#include "tools/files/search/line_pattern.hpp"

namespace bulkhead::logs {

struct found_line {
  std::uint64_t offset;
  std::uint64_t end;    // Past its line end, if it has one.
  std::string excerpt;  // Of a long line, what is around the match.
};

/// With up to that many whole lines on each side, as far as those are near.
std::vector<found_line> lines_around(const os::log_reader& log, const found_line& middle,
                                     std::size_t count, view_style style);

/// Some lines of a log, as they are stored and as they are shown. The two have the same line ends.
struct block {
  std::uint64_t offset = 0;
  std::string bytes;
  std::optional<std::string> unlike_text;  // Most blocks are shown as they are stored.
  std::size_t old_text_bytes = 0;  // The start of the first line, which has been searched before.
  std::size_t overwritten_bytes = 0;
  bool is_unfinished = false;  // It is one line, which the job is still writing.

  std::string_view text() const { return unlike_text ? *unlike_text : bytes; }
  /// Visits the lines that match, until `visit` returns false.
  void find(const files::line_pattern& pattern, const std::function<bool(found_line)>& visit) const;
};

/// Goes through a log a block at a time, in constant memory, while it grows at one end and is
/// dropped at the other. However the job's writes fell, a line is searched whole.
class log_scan {
 public:
  /// A longer line is searched in overlapping parts.
  static constexpr std::size_t default_block_bytes = std::size_t{256} * 1024;

  enum class start {
    exact,
    with_line,  // A match may begin before `from`, in its line, provided that it ends after.
  };

  log_scan(std::uint64_t from, start how, view_style style,
           std::size_t block_bytes = default_block_bytes)
      : position_(from),
        looks_back_(how == start::with_line),
        style_(style),
        block_bytes_(block_bytes) {}

  /// Empty if the log has no more for now. An unfinished line comes again when it has grown.
  std::optional<block> next(const os::log_reader& log, const job& owner);

  /// Where the first line that has not been given whole begins.
  std::uint64_t position() const { return position_; }
  /// How far the log has been looked at.
  std::uint64_t seen() const { return std::max(position_, seen_); }
  /// What was passed over because it is no longer stored.
  std::uint64_t missing_bytes() const { return missing_bytes_; }

 private:
  std::string start_of_line(const os::log_reader& log) const;
  void skip_to(std::uint64_t offset);

  std::uint64_t position_;
  bool looks_back_;
  view_style style_;
  std::size_t block_bytes_;
  std::uint64_t seen_ = 0;
  std::uint64_t missing_bytes_ = 0;
};

}  // namespace bulkhead::logs
