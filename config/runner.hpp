#pragma once

/// How the core has jobs run. Each kind of runner is a folder under runners/.
///
/// Wherever a job runs, a keeper runs it, and what became of it is read from its folder. A runner
/// gets a keeper going, stops it, and says when the folder is worth another look.

#include <functional>
#include <memory>

#include "base/event_log.hpp"
#include "base/file_watcher.hpp"
#include "config/runner_settings.hpp"
#include "keeper/client.hpp"
#include "messages/arguments.hpp"
#include "messages/job_snapshot.hpp"

namespace bulkhead {

/// Starts, stops and watches one job. It stays on the event loop that it was made for.
class job_control {
 public:
  struct context {
    os::event_loop& loop;
    os::file_watcher& watcher;
    os::event_log& log;
    const os::keeper_program& keeper;
    os::job_folder folder;
    bool may_start;              // Or this server only looks on, and cancels.
    std::function<void()> wake;  // For any thread.
  };

  /// For a worker. It owns what it uses, and throws if it should be tried again.
  using work = std::function<void()>;

  enum class attention { none, on_state, on_output };  // What callers are waiting for.
  enum class coverage {
    complete,
    from_now,  // Something may have been missed before: look once more.
    partial,   // Look again in a while.
  };

  virtual ~job_control() = default;

  /// Both may be repeated, by any server.
  virtual work start() = 0;
  virtual work cancel() = 0;
  /// What can be done of that without touching the job's folder, which may hang.
  virtual work cancel_unseen() {
    return [] {};
  }

  /// Has `wake` called once the job may differ from this.
  virtual coverage watch(const job_snapshot& now, attention wanted) = 0;

  /// The server is exiting, and the job has its turn. It blocks briefly.
  virtual void start_before_exit(const job_snapshot& now) = 0;
};

/// One serves every job of its kind, from any thread.
class runner {
 public:
  virtual ~runner() = default;

  /// Gathers `now.evidence`, and adds to `now.job` what only this runner knows. It blocks, and
  /// throws `std::runtime_error` if it cannot tell.
  virtual void inspect(job_snapshot& now, const os::job_folder& folder) const = 0;

  virtual std::unique_ptr<job_control> control(const job& record, job_control::context with) = 0;

  /// Every control has gone. Ends what still works for them, so that their contexts can go too.
  virtual void finish() {}
};

/// One that `[runners.NAME]` sets up. Its jobs run on other machines, which share their folders.
class remote_runner : public runner {
 public:
  /// Reads the keys other than `kind` and `folder`.
  virtual void read_settings(settings_table& table, runner_settings& chosen) const = 0;

  /// For `doctor`: what it found, as "answers and ...". Throws `std::runtime_error` at a fault.
  virtual std::string check(const runner_settings& chosen,
                            const os::keeper_program& keeper) const = 0;

  /// What `job_start` takes for it.
  virtual std::vector<parameter> parameters() const = 0;
  /// A new job's `placement::details`. Throws `failure` to refuse the job.
  virtual json details_for(const std::string& name, const runner_settings& chosen,
                           const arguments& given) const = 0;
  /// Whether a stored job's details are of its making.
  virtual bool recognises(const json& details) const = 0;

  /// The properties that it adds to a job's output schema, and their values for one job.
  virtual json result_fields() const = 0;
  virtual placement::view view_of(const json& details) const = 0;
};

/// Fills in `placement::shown`, if the job has a placement.
void describe_placement(job& record, const runner_set& runners);

}  // namespace bulkhead
