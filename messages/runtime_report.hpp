#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "messages/job.hpp"

namespace bulkhead {

struct call_counts {
  std::size_t running = 0;  // They hold a slot.
  std::size_t waiting = 0;  // For a slot.
};

struct store_report {
  bool healthy = false;
  job_counts jobs;
  std::uint64_t free_bytes = 0;  // On its disk.
};

struct tenant_usage {
  job_counts jobs;
  std::uint64_t log_bytes = 0;  // Of its settled jobs.
};

/// Of each tenant that has had a job.
using usage_by_tenant = std::map<std::string, tenant_usage>;

struct mailbox_load {
  std::size_t depth = 0;
  std::size_t capacity = 0;
};

struct runtime_report {
  call_counts calls;
  std::size_t job_waiters = 0;
  std::optional<store_report> store;  // Empty if it failed or did not answer in time.
  std::map<std::string_view, mailbox_load> mailboxes;  // The deepest of each kind of actor.
  std::size_t live_actors = 0;
  std::uint64_t restarts = 0;
  std::uint64_t chaos_kills = 0;
  std::uint64_t dropped_log_lines = 0;
  milliseconds uptime{};
};

}  // namespace bulkhead
