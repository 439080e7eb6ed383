#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "base/event_log.hpp"
#include "base/event_loop.hpp"
#include "runners/slurm/errands.hpp"

namespace bulkhead::os::slurm {

/// Runs the errands of all jobs on one cluster, of every tenant, in rounds of at most one query.
///
/// It has its own thread, so a controller that does not answer holds no worker. With no job to
/// follow, that never wakes. Thread-safe.
class cluster {
 public:
  cluster(const keeper_program& keeper, slurm_installation slurm, event_log& log);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;

  /// Gives a round a moment to end, or a brief process would never learn anything.
  ~cluster();

  /// The job is looked at now and at each query. `wake` is then called, and must not call us.
  [[nodiscard]] subscription follow(job record, job_folder folder, bool may_submit,
                                    std::function<void()> wake);

 private:
  struct subject {
    job record;
    dossier files;
    bool may_submit;
    mutable std::set<std::string> faults;  // Those that the thread has logged.
  };
  struct follower {
    std::shared_ptr<const subject> of;
    std::function<void()> wake;
  };
  using round = std::map<std::uint64_t, std::shared_ptr<const subject>>;  // By follower.

  void work(const std::stop_token& stop);
  void query(const round& jobs, const client& slurm);
  void for_each(const round& jobs, const std::function<void(const subject&)>& errand);

  const keeper_program& keeper_;
  const slurm_installation slurm_;
  event_log& log_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::uint64_t, follower> followers_;
  std::uint64_t next_follower_ = 0;
  round newcomers_;
  bool is_in_round_ = false;
  bool is_ending_ = false;

  // The thread's own.
  steady_clock::time_point queried_at_;
  steady_clock::time_point next_query_;
  std::optional<client_error> trouble_;  // Of the last query.

  std::jthread thread_;
};

}  // namespace bulkhead::os::slurm
