#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/sizes.hpp"
#include "base/time.hpp"
#include "messages/launch.hpp"

namespace bulkhead {

enum class job_state { queued, running, completed, failed, cancelled, timed_out, lost };

/// In the order of `job_state`. The names are public interface, and stored.
inline constexpr std::array<std::string_view, 7> job_state_names{
    "queued", "running", "completed", "failed", "cancelled", "timed_out", "lost"};

std::string_view name_of(job_state state);
std::optional<job_state> job_state_named(std::string_view name);

/// Where a job runs, if not on this machine.
struct placement {
  /// How tools show the details.
  struct view {
    json fields = json::object();
    std::string text;  // To follow the runner's name, as in ", cpus 2".

    bool operator==(const view&) const = default;
  };

  /// A remote runner may have a queue of its own, which needs no server once it has the job.
  enum class handover { not_yet, under_way, done };

  std::string runner;  // Its name in the settings.
  std::string folder;  // Shared with other machines, so it may hang.
  json details;        // The runner's own: all it needs, since the settings may change.

  // Not stored.
  view shown;
  handover submission = handover::not_yet;

  /// A job's folder, as the other machines see it.
  std::string folder_of(const std::string& job_id) const { return folder + "/jobs/" + job_id; }

  bool operator==(const placement&) const = default;
};

struct job {
  std::string id;
  std::string tenant;
  std::string workspace;       // The tenant's first root.
  std::uint64_t sequence = 0;  // The order of creation, across tenants.
  std::string command;         // To be shown: without secrets, and cut if it is very long.
  std::string cwd;
  std::optional<std::string> name;
  std::optional<std::string> idempotency_key;
  std::optional<milliseconds> timeout;
  bool is_interactive = false;
  bool is_sandboxed = false;
  std::optional<bulkhead::placement> placement;

  job_state state = job_state::queued;
  std::optional<int> exit_code;
  std::optional<int> signal;
  std::optional<std::string> reason;  // Why it has neither of those.
  std::optional<std::string> limit;   // The resource limit that ended it.
  timestamp created_at;
  std::optional<timestamp> started_at;
  std::optional<timestamp> ended_at;
  std::uint64_t output_bytes = 0;  // All it wrote, kept or not.
  std::uint64_t stored_bytes = 0;
  std::uint64_t processes_left = 0;
  std::uint64_t processes_ended = 0;  // Left by the shell on a node, which ends them.
  sandbox_notes seen;
  std::vector<int> stage_exit_codes;  // Of its last pipeline, if an early stage of that failed.

  bool has_ended() const { return state != job_state::queued && state != job_state::running; }

  /// Nothing of it runs, so nothing about it will change again.
  bool is_settled() const { return has_ended() && processes_left == 0; }

  bool operator==(const job&) const = default;
};

bool is_job_id(std::string_view text);

/// "SIGTERM"
std::string signal_name(int signal);
/// In either case, with or without "SIG", or as a number.
std::optional<int> signal_named(std::string_view name);

struct job_query {
  std::optional<job_state> state;
  std::size_t limit = 0;
  std::optional<std::uint64_t> before_sequence;
};

struct job_page {
  std::vector<job> jobs;  // Newest first.
  bool has_more = false;
  std::uint64_t last_sequence = 0;  // Where the next page starts.
};

struct job_settings {
  std::size_t max_running = 16;
  std::size_t max_queued = 256;
  std::uint64_t max_log_bytes = 256 * mib;
  std::uint64_t max_total_log_bytes = 4096 * mib;
  std::uint64_t min_free_bytes = 0;
  milliseconds retention = std::chrono::days{7};

  bool operator==(const job_settings&) const = default;
};

struct live_job {
  std::string id;
  job_state state;  // `queued`, or else `running`.
};

struct job_counts {
  std::size_t running = 0;
  std::size_t queued = 0;
  std::size_t lingering = 0;  // Ended, with processes left.
};

}  // namespace bulkhead
