#pragma once

/// A stretch of a job's log as text, and how `job_output` and `job_input` show it.

#include <limits>

#include "base/output_view.hpp"
#include "keeper/job_log.hpp"
#include "tools/tool.hpp"

namespace bulkhead::logs {

/// How much of a log comes unasked: enough for an error message, or for a last few lines.
inline constexpr std::size_t long_tail_bytes = 2048;
inline constexpr std::size_t short_tail_bytes = 512;

struct page_format {
  std::size_t limit = default_text_bytes;
  view_style style = view_style::terminal;
};

struct page {
  job owner;
  std::string text;
  std::uint64_t offset = 0;
  std::uint64_t next_offset = 0;
  std::uint64_t total_bytes = 0;    // A job that writes fast is further along than `owner` says.
  std::uint64_t missing_bytes = 0;  // Asked for, but no longer stored.
  std::uint64_t refused_bytes = 0;  // Those of them that the disk never took.
  std::uint64_t skipped_bytes = 0;  // Stored, but left out to show what came later.
  std::uint64_t skipped_from = 0;
  std::uint64_t refused_after = 0;  // By the disk, between the text and `next_offset`.
  std::size_t overwritten_bytes = 0;

  bool eof() const { return owner.is_settled() && next_offset == total_bytes; }
};

parameter limit_parameter();

/// A negative one counts from the end.
std::uint64_t absolute_offset(std::int64_t offset, const job& owner);

page read_page(const os::log_reader& log, const job& owner, std::uint64_t from, page_format format,
               std::uint64_t end = std::numeric_limits<std::uint64_t>::max());

/// The page at `from`, unless that would stop short of `goal`: then one that ends there.
page read_page_reaching(const os::log_reader& log, const job& owner, std::uint64_t from,
                        std::uint64_t goal, page_format format);

/// At most the last `limit` bytes that are stored from `from` to `end`, from the start of a line if
/// one is near.
page read_tail(const os::log_reader& log, const job& owner, std::uint64_t from, std::uint64_t end,
               std::size_t limit);

/// Adds the page's text, with notes on what it leaves out.
void add_body(tool_result& result, const page& read);

/// The page, after whatever `start` holds. The last line of the text says where the page lies.
tool_result page_result(const page& read, tool_result start = {});
json page_schema_fields();

/// Ends a result about a job with that about a page of its output.
void add_output(tool_result& result, const tool_result& page);
json output_schema_fields();

}  // namespace bulkhead::logs
