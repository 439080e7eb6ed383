#pragma once

/// What a call can wait for in a log, from an offset on.

#include "tools/jobs/logs/echo.hpp"
#include "tools/jobs/logs/follow.hpp"
#include "tools/jobs/logs/log_page.hpp"
#include "tools/jobs/logs/pattern.hpp"

namespace bulkhead::logs {

/// How long a call waits for a pattern or an answer, unless it says.
inline constexpr milliseconds default_wait{10'000};
/// However short the wait, `until` has this long for the output that is there already.
inline constexpr milliseconds least_search{1000};

/// Says how the wait for `until` went.
void note_match(tool_result& result, bool matched);

/// Anything to show.
std::shared_ptr<watch> any_text(std::uint64_t from, page_format format);

/// A line that matches, finished or not.
std::shared_ptr<watch> a_match(std::uint64_t from, page_format format, shared_pattern pattern);

struct question {
  std::uint64_t offset;    // Where the answer may begin.
  shared_pattern pattern;  // If null, a silence ends the answer.
  echo_filter echo;
  std::string if_silent;  // The note for a reply with no more than echo.
  /// Where output begins that precedes the page and that the caller has not seen.
  std::optional<std::uint64_t> unseen_from;
};

/// The answer to what was typed. The page may start earlier.
std::shared_ptr<watch> an_answer(std::uint64_t from, page_format format, question typed);

/// Finished lines that match. The result has those lines alone, with that many around each.
std::shared_ptr<watch> matching_lines(std::uint64_t from, page_format format,
                                      shared_pattern pattern, std::size_t context);

}  // namespace bulkhead::logs
