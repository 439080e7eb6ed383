#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>

#include "base/event_log.hpp"
#include "base/event_loop.hpp"
#include "base/worker_pool.hpp"
#include "runners/slurm/job_steps.hpp"

namespace bulkhead::slurm {

/// Takes the steps of all jobs on one cluster, of every tenant, in rounds of at most one query.
///
/// It has a pool of its own, so a controller that does not answer holds up nothing else. With no
/// job to follow, that is idle. Thread-safe.
class cluster {
 public:
  cluster(const os::keeper_program& keeper, installation slurm, os::event_log& log);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;

  /// Gives a round a moment to end, or a brief process would never learn anything.
  ~cluster();

  /// The job is looked at now and at each query. `wake` is then called, and must not call us.
  [[nodiscard]] os::subscription follow(job record, os::job_folder folder, bool may_submit,
                                        std::function<void()> wake);

 private:
  struct subject {
    job record;
    job_files files;
    milliseconds poll_interval;
    bool may_submit;
    mutable std::set<std::string> faults;  // Those that the thread has logged.
  };
  struct follower {
    std::shared_ptr<const subject> of;
    std::function<void()> wake;
  };
  using round = std::map<std::uint64_t, std::shared_ptr<const subject>>;  // By follower.

  void run_rounds();
  void query(const round& jobs, const client& slurm);
  void for_each(const round& jobs, const std::function<void(const subject&)>& step);

  const os::keeper_program& keeper_;
  const installation slurm_;
  os::event_log& log_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::uint64_t, follower> followers_;
  std::uint64_t next_follower_ = 0;
  round newcomers_;
  bool is_running_ = false;  // `run_rounds` is, or is about to be.
  bool is_in_round_ = false;
  bool is_ending_ = false;

  // The thread's own.
  steady_clock::time_point queried_at_;
  steady_clock::time_point next_query_;
  std::optional<client_error> trouble_;  // Of the last query.

  std::stop_source stop_;
  os::worker_pool worker_{1};
};

/// One for each shared folder, so that one that hangs holds up no other. Thread-safe.
class cluster_list {
 public:
  /// It is made when it is first needed, and lasts until `clear`.
  cluster& at(const installation& programs, const std::string& folder,
              const os::keeper_program& keeper, os::event_log& log);
  void clear();

 private:
  std::mutex mutex_;
  std::map<std::pair<installation, std::string>, cluster> clusters_;
};

}  // namespace bulkhead::slurm
