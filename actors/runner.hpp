#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/file_watcher.hpp"
#include "runners/slurm/cluster.hpp"
#include "storage/observation.hpp"

namespace bulkhead {

/// Starts, stops and watches one job, wherever that runs. What became of the job is always read
/// from its folder, so a runner only has to say when to look. Used on the event loop.
class runner {
 public:
  /// For a worker. It owns what it uses, and throws if it should be tried again.
  using chore = std::function<void()>;

  enum class attention { none, on_state, on_output };  // What callers are waiting for.
  enum class coverage {
    complete,
    from_now,  // Something may have been missed before: look once more.
    partial,   // Look again in a while.
  };

  runner() = default;
  runner(const runner&) = delete;
  runner& operator=(const runner&) = delete;
  virtual ~runner() = default;

  /// Both may be repeated, by any server.
  virtual chore start() = 0;
  virtual chore cancel() = 0;
  /// What can be done of that without touching the job's folder, which may hang.
  virtual chore cancel_unseen() = 0;

  /// Has `wake` called once the job may differ from this.
  virtual coverage watch(const observed_job& now, attention wanted) = 0;

  /// The server is exiting, and the job has its turn. It blocks briefly.
  virtual void see_off(const observed_job& now) = 0;
};

/// Made as they are first needed: one for each shared folder, so that one that hangs holds up no
/// other.
using slurm_clusters = std::map<std::pair<slurm_installation, std::string>, os::slurm::cluster>;

struct runner_context {
  os::event_loop& loop;
  os::file_watcher& watcher;
  os::event_log& log;
  slurm_clusters& clusters;
  const os::keeper_program& keeper;
  os::job_folder folder;
  bool may_start;              // Or this server only looks on, and cancels.
  std::function<void()> wake;  // For any thread.
};

std::unique_ptr<runner> local_runner(runner_context context);
std::unique_ptr<runner> slurm_runner(runner_context context, const job& record);

inline std::unique_ptr<runner> runner_for(const job& record, runner_context context) {
  return record.placement ? slurm_runner(std::move(context), record)
                          : local_runner(std::move(context));
}

}  // namespace bulkhead
