#pragma once

/// What the event log says happened, in totals.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "base/time.hpp"

namespace bulkhead::cli {

class latencies {
 public:
  void add(milliseconds duration);
  std::uint64_t count() const { return count_; }
  /// By nearest rank, so it is a duration that occurred. Requires one.
  milliseconds percentile(unsigned percent) const;

 private:
  std::map<milliseconds, std::uint64_t> counts_;
  std::uint64_t count_ = 0;
};

/// Every time that one kind of thing happened.
struct occurrences {
  std::uint64_t count = 0;
  std::map<std::string, std::uint64_t> by_tool;
  milliseconds longest{};
  timestamp last_at;
  std::string last_call_id;
};

struct tool_record {
  latencies durations;
  std::uint64_t failures = 0;
};

/// Kinds of trouble that are no error class, since no call ended with them.
namespace trouble {
inline constexpr const char* unanswered = "unanswered";    // Its server ended first.
inline constexpr const char* overdue = "overdue";          // It is open now, past the deadline.
inline constexpr const char* time_budget = "time_budget";  // Those of `fs_budget` that took long.
}  // namespace trouble

struct history {
  std::optional<timestamp> first_at;
  std::optional<timestamp> last_at;
  std::map<std::string, tool_record> tools;
  std::map<std::string, occurrences> error_classes;
  std::map<std::string, occurrences> troubles;  // The above, and events that tell of one.
  std::uint64_t calls = 0;                      // That ended.
  occurrences open_calls;
  std::uint64_t peak_slots_wanted = 0;  // In one server.
  std::uint64_t server_starts = 0;
  std::uint64_t missing_lines = 0;  // Dropped by a server, or unreadable.
};

struct history_query {
  std::optional<timestamp> since;
  timestamp now;
  milliseconds deadline;
  /// The events to count.
  std::set<std::string> troubles{"protocol_error", "queue_trouble", "runner_trouble",
                                 "actor_restart"};
};

/// Memory grows with the calls that are open at once, not with the size of the log.
history read_history(const std::filesystem::path& log_folder, const history_query& query);

}  // namespace bulkhead::cli
