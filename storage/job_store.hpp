#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/failure.hpp"
#include "config/settings.hpp"
#include "messages/runtime_report.hpp"
#include "storage/job_tables.hpp"
#include "storage/shared_folders.hpp"
#include "storage/snapshot.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead {

struct job_search : job_query {
  std::optional<std::string> tenant;
  std::function<bool(std::string_view tenant)> is_included = [](std::string_view) { return true; };
  std::string text;  // Part of its id, name or command, in any letter case.
};

/// Every job of every tenant, shared by all processes on one state folder.
///
/// A record says that a job exists and whether it may run; its folder says what happened. Whatever
/// is read here has been checked against the folder first. Methods block, and throw `failure` or
/// `std::system_error`. Use it from one thread at a time. A folder that is shared with other
/// machines is reached through `reads`, which says whether and how long to wait for it.
class job_store {
 public:
  job_store(state_folder folder, runner_set runners);

  const runner_set& runners() const { return runners_; }

  /// Commits a job to run now or to queue, or returns the one that has its idempotency key.
  /// A failure in place of the command is thrown unless there is such an earlier job.
  job submit(const job& record, const or_failure<launch>& command, const job_settings& limits,
             const pending_reads& reads = pending_reads{});

  /// Commits a job whose keeper has already started it.
  job adopt(job record, const job_settings& limits);

  std::optional<job_snapshot> find(const std::string& id,
                                   const pending_reads& reads = pending_reads{});

  /// The id of the job that has this name, or whose id starts so. Of several with one name, it is
  /// the one that is live, or else the newest. It looks among the newest jobs, and throws a
  /// `failure` if it cannot tell.
  std::string id_meant_by(const std::optional<std::string>& tenant,
                          const std::string& written) const;

  /// Of one tenant, or of all.
  job_page list(const std::optional<std::string>& tenant, const job_query& query,
                const pending_reads& reads = pending_reads{});

  /// These two record nothing and ask no other machine, so any thread may call them at any time.
  job_page search(const job_search& wanted) const;
  std::optional<job> look_at(const std::string& id) const;

  /// Records what the tenant's jobs did while no server watched them.
  void catch_up(const std::string& tenant);

  /// Lets queued jobs run, oldest first, as far as there is room.
  void admit(const std::string& tenant, const job_settings& limits);

  /// Deletes some jobs that are past their retention, and logs that are over the tenant's total.
  /// It rings the doorbell if it did, so a caller that answers the bell gets through any backlog.
  /// Returns when there may be more to do.
  std::optional<timestamp> expire(const std::string& tenant, const job_settings& limits);

  /// As `expire`, for all that have ended. With the last goes the tenant's own row. Returns the
  /// newest that are left.
  job_page forget(const std::string& tenant, const pending_reads& reads);

  /// Those not settled. It waits for a writer, so what rang the doorbell is included.
  std::vector<live_job> live_jobs(const std::string& tenant) const;

  /// It is healthy unless the last write failed, and one that is tried now fails too.
  store_report report(const std::string& tenant);

  /// Of each tenant that has had a job.
  usage_by_tenant usage() const;

  /// Whether a job of the tenant needs a server to get it started.
  bool has_waiting_job(const std::string& tenant);

  /// Reads every page and every record, and writes nothing. Returns the number of jobs.
  std::size_t verify() const { return open(lmdb::access::read).verify(); }

  /// Gives `tenant` all the jobs of `earlier`, marked as sandboxed.
  void take_over_sandboxed(const std::string& earlier, const std::string& tenant);

 private:
  job_tables open(lmdb::access mode) const;
  job submit_remote(const job& record, const launch& command, const job_settings& limits,
                    const pending_reads& reads);
  job add_unless_repeated(job record, const or_failure<launch>& command,
                          const job_settings& limits);
  bool check_health(const std::string& tenant);
  void require_same_store() const;
  void commit(job_tables& tables, const std::string& tenant);
  void insert(job_tables& tables, job& record, const job_settings& limits);
  job_snapshot refresh(const job& stored, const pending_reads& reads);

  state_folder folder_;
  const runner_set runners_;
  lmdb::environment environment_;
  job_schema schema_;
  shared_folders shared_;
  bool healthy_ = true;
  std::optional<steady_clock::time_point> others_expired_at_;
};

}  // namespace bulkhead
