#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "storage/job_tables.hpp"
#include "storage/shared_folders.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead {

/// One bounded round of expiry. Only settled jobs are touched, in the order in which they ended.
/// Its steps are apart so that no lock is held while files are deleted.
class expiry_round {
 public:
  /// Picks the jobs that are older than `retention`, and the logs that are over `max_log_bytes`.
  /// Returns when the tenant's next job is due.
  std::optional<timestamp> choose(
      const job_tables& tables, const std::string& tenant, milliseconds retention,
      std::uint64_t max_log_bytes = std::numeric_limits<std::uint64_t>::max());
  /// First, so that a crash leaves a record to expire, not a stray folder. But a shared
  /// folder is not waited for.
  void delete_files(const state_folder& state, shared_folders& shared) const;
  void record(job_tables& tables) const;

  bool is_empty() const { return size() == 0; }
  bool is_full() const { return size() == max_size; }

 private:
  /// Bounds how long a round keeps calls waiting for the store.
  static constexpr std::size_t max_size = 64;

  std::size_t size() const { return whole_jobs_.size() + logs_.size(); }

  std::vector<std::string> whole_jobs_;
  std::vector<std::string> logs_;  // These keep their record, so their ending and their key.
};

}  // namespace bulkhead
