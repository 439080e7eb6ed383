#pragma once

#include <optional>
#include <string>

#include "keeper/job_folder.hpp"

namespace bulkhead::slurm {

/// In a job's folder: what Slurm has to say, and a keeper that cannot start.
inline constexpr std::string_view notices_file = "slurm.out";

/// What servers have asked of Slurm about one job, and heard from it.
struct submission {
  bool is_submitted = false;  // Set before sbatch runs, so it means "perhaps" until there is an id.
  std::optional<std::string> slurm_job_id;
  std::optional<std::string> node;
  std::optional<std::string> pending_reason;
  std::optional<std::string> remark;       // What else holds it up.
  std::optional<timestamp> missing_since;  // From every answer to a query.
  std::optional<std::string> slurm_ending;
  std::optional<os::command_exit>
      final_exit;  // Where the keeper's record is missing or not enough.
};

/// A job's folder on a cluster. Neither pids, FIFOs nor inotify reach across machines, so servers
/// keep here what Slurm tells them, and reading a job never waits for the controller.
class job_files {
 public:
  explicit job_files(os::job_folder folder) : folder_(std::move(folder)) {}

  struct contents {
    os::job_evidence evidence;  // `keeper_alive` for as long as Slurm answers for it.
    std::optional<slurm::submission> submission;  // Once it has had its turn.
    bool awaits_cause = false;  // It has ended in a way that Slurm may have caused.
  };
  /// Throws if the shared folder is out of reach, which must not look like a lost job.
  contents read() const;

  /// Held to change the submission. Empty if another server is doing that.
  os::descriptor try_lock() const;
  void write(const submission& now) const;

  /// The end of what Slurm wrote for the job. Empty if no node has taken it.
  std::optional<std::string> notices() const;

  const os::job_folder& folder() const { return folder_; }

 private:
  std::string file(std::string_view name) const { return folder_.path() + '/' + std::string{name}; }

  os::job_folder folder_;
};

os::record to_record(const submission& value);

}  // namespace bulkhead::slurm
