#include "config/runner.hpp"

#include <sys/inotify.h>

#include <csignal>

#include "base/failure.hpp"
#include "runners/local/part.hpp"

namespace bulkhead::local {
namespace {

constexpr int max_start_attempts = 3;

/// A keeper on this machine, watched through inotify and a pidfd.
class local_job final : public job_control {
 public:
  explicit local_job(context with) : context_(std::move(with)) {}

  /// A job that cannot start fails, unless all it lacks is room on the disk: then it waits.
  work start() override {
    return [&keeper = context_.keeper, folder = context_.folder, attempts = start_attempts_] {
      std::string error = "its keeper died";
      try {
        keeper.start_job(folder);
      } catch (const failure& refused) {
        if (refused.kind == error_class::storage_failed) throw;
        error = refused.message;
      }
      if (!folder.inspect().awaits_keeper()) return;
      if (++*attempts < max_start_attempts) throw failure{error_class::spawn_failed, error};
      folder.forestall(
          {.ending = os::ending::spawn_failed, .error = error, .ended_at = wall_clock_now()});
    };
  }

  work cancel() override {
    return [folder = context_.folder] {
      if (const auto evidence = folder.inspect(); evidence.claimed) {
        folder.send_to_keeper(os::record{"cancel"});
        if (const auto& marker = evidence.marker) {  // A stopped keeper would never read that.
          os::send_signal({.pid = marker->keeper.pid, .start_ticks = marker->keeper.start_ticks},
                          SIGCONT);
        }
      } else if (!folder.forestall(
                     {.ending = os::ending::cancelled, .ended_at = wall_clock_now()})) {
        throw std::runtime_error{"a keeper is just taking the job"};
      }
    };
  }

  coverage watch(const job_snapshot& now, attention wanted) override {
    const auto of_folder = watch_folder(now.evidence, wanted);
    return now.evidence.keeper_alive && !watch_keeper(now.evidence) ? coverage::partial : of_folder;
  }

  void start_before_exit(const job_snapshot& now) override {
    if (now.evidence.awaits_keeper()) context_.keeper.start_job(context_.folder);
  }

 private:
  coverage watch_folder(const os::job_evidence& evidence, attention wanted) try {
    // The start marker is created and the exit record renamed. Output wakes us only on request.
    std::uint32_t events = IN_MOVED_TO;
    if (!evidence.claimed) events |= IN_CREATE;
    if (wanted == attention::on_output) events |= IN_MODIFY;
    if (events == watched_events_) return coverage::complete;
    folder_watch_ = context_.watcher.watch(context_.folder.path(), events, context_.wake);
    const auto added = events & ~std::exchange(watched_events_, events);
    return added != 0 ? coverage::from_now : coverage::complete;
  } catch (const std::system_error&) {
    return coverage::partial;  // Editors often use up the user's inotify watches.
  }

  bool watch_keeper(const os::job_evidence& evidence) {
    if (keeper_watch_) return !*has_keeper_exited_;
    auto keeper = evidence.marker ? os::open_process(evidence.marker->keeper) : os::descriptor{};
    if (!keeper) return false;
    keeper_watch_ = context_.loop.when_readable(
        std::move(keeper), [wake = context_.wake, exited = has_keeper_exited_] {
          *exited = true;
          wake();
        });
    return true;
  }

  const context context_;
  std::uint32_t watched_events_ = 0;
  os::subscription folder_watch_;
  os::subscription keeper_watch_;
  std::shared_ptr<bool> has_keeper_exited_ = std::make_shared<bool>(false);
  std::shared_ptr<int> start_attempts_ = std::make_shared<int>(0);  // Counted by the worker.
};

class local_runner final : public runner {
 public:
  void inspect(job_snapshot& now, const os::job_folder& folder) const override {
    now.evidence = folder.inspect();
  }

  std::unique_ptr<job_control> control(const job& /*record*/, job_control::context with) override {
    return std::make_unique<local_job>(std::move(with));
  }
};

void add_to(runner_set& runners) {
  runners.local = std::make_shared<local_runner>();
}

}  // namespace
}  // namespace bulkhead::local

constexpr bulkhead::cli::part bulkhead::cli::local_part{.add_runner = local::add_to};
