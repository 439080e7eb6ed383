/// The part of `job_store` that takes a job in, and gives it its turn.

#include <fmt/core.h>

#include <algorithm>

#include "changes/store/clearing.hpp"
#include "storage/job_store.hpp"

namespace bulkhead {
namespace {

using job_group::queued;
using job_group::running;
using lmdb::access;

failure too_many_jobs(const job_settings& limits) {
  return {error_class::quota_exceeded,
          fmt::format("There is no room for another job: at most {} run and {} queue. Wait for one "
                      "to end, or end one with job_cancel.",
                      limits.max_running, limits.max_queued),
          milliseconds{5000}};
}

/// What a shell leaves running takes no turn, since a daemon would keep it for ever, but each such
/// job has a keeper and a log.
void require_few_lingering(const job_counts& counts, const job_settings& limits) {
  if (counts.lingering < limits.max_running + limits.max_queued) return;
  throw failure{error_class::quota_exceeded,
                fmt::format("{} ended jobs still have processes running. Find them with job_list, "
                            "and end some with job_cancel.",
                            counts.lingering)};
}

void require_free_space(const state_folder& folder, const job_settings& limits) {
  if (limits.min_free_bytes == 0 || folder.free_bytes() >= limits.min_free_bytes) return;
  changes::give_way_everywhere(folder.changes({}), limits.min_free_bytes);
  const auto free = folder.free_bytes();
  if (free >= limits.min_free_bytes) return;
  throw failure{
      error_class::quota_exceeded,
      fmt::format("The disk of the state folder has {} bytes free, and a new job needs {} "
                  "(jobs.min_free_bytes). Free some space, with short commands.",
                  free, limits.min_free_bytes)};
}

const char* difference_between(const job& earlier, const job& record) {
  const auto runner_of = [](const job& each) {
    return each.placement ? each.placement->runner : "";
  };
  if (earlier.command != record.command) return "command";
  if (earlier.cwd != record.cwd) return "cwd";
  return runner_of(earlier) != runner_of(record) ? "runner" : nullptr;
}

void require_same_work(const job& earlier, const job& record) {
  const char* difference = difference_between(earlier, record);
  if (difference == nullptr) return;
  throw failure{error_class::conflict,
                fmt::format("This idempotency_key belongs to {}, which has another {}. Use a new "
                            "key for new work.",
                            earlier.id, difference)};
}

/// A new job's shared folder. It holds secrets, so it goes unless the job is committed, even
/// if whoever asked for it has given up long before.
struct draft_folder {
  draft_folder(shared_folders::worker_ptr worker, os::job_folder folder)
      : worker(std::move(worker)), folder(std::move(folder)) {}
  draft_folder(const draft_folder&) = delete;
  draft_folder& operator=(const draft_folder&) = delete;
  ~draft_folder() {
    try {
      if (!is_kept) worker->run([unwanted = folder] { unwanted.remove(); });
    } catch (const std::system_error&) {
      // With no thread to be had, it is left to the search for strays.
    }
  }

  const shared_folders::worker_ptr worker;
  const os::job_folder folder;
  bool is_kept = false;
};

}  // namespace

job job_store::submit(const job& record, const or_failure<launch>& command,
                      const job_settings& limits, const pending_reads& reads) {
  if (const auto* spec = std::get_if<launch>(&command); spec != nullptr && record.placement)
    return submit_remote(record, *spec, limits, reads);
  try {
    return add_unless_repeated(record, command, limits);
  } catch (...) {
    folder_.job(record.id).remove();
    throw;
  }
}

job job_store::submit_remote(const job& record, const launch& command, const job_settings& limits,
                             const pending_reads& reads) {
  const auto shared_path = record.placement->folder_of(record.id);
  const auto worker = shared_.worker_at(shared_path);
  std::shared_ptr<draft_folder> draft;
  try {
    draft = reads.ask(*worker, record.id,
                      [worker, folder = folder_.job(record.id), shared_path, command] {
                        auto made = std::make_shared<draft_folder>(worker, folder);
                        folder.create_at(shared_path);
                        folder.prepare(command);
                        return made;
                      });
  } catch (const std::system_error& error) {
    const failure failed{error_class::storage_failed,
                         fmt::format("The folder of the runner {} failed: {}.",
                                     record.placement->runner, error.what())};
    return add_unless_repeated(record, failed, limits);
  }
  auto stored = add_unless_repeated(record, command, limits);
  draft->is_kept = stored.id == record.id;
  return stored;
}

job job_store::add_unless_repeated(job record, const or_failure<launch>& command,
                                   const job_settings& limits) {
  auto tables = open(access::write);
  if (const auto& key = record.idempotency_key) {
    if (auto earlier = tables.get_by_key(record.tenant, *key)) {
      require_same_work(*earlier, record);
      return std::move(*earlier);
    }
  }
  if (const auto* refused = std::get_if<failure>(&command)) throw failure{*refused};
  const auto counts = tables.counts(record.tenant);
  const bool waits = counts.running + counts.queued >= limits.max_running;
  if (waits && counts.queued >= limits.max_queued) throw too_many_jobs(limits);
  require_few_lingering(counts, limits);
  require_free_space(folder_, limits);
  record.state = waits ? job_state::queued : job_state::running;

  healthy_ = false;
  if (!record.placement) folder_.job(record.id).prepare(std::get<launch>(command));
  insert(tables, record, limits);
  return record;
}

job job_store::adopt(job record, const job_settings& limits) {
  record.state = job_state::running;
  record = take_snapshot(record, folder_.job(record.id), runners_).job;
  auto tables = open(access::write);
  const auto counts = tables.counts(record.tenant);
  if (!record.is_settled()) require_few_lingering(counts, limits);
  require_free_space(folder_, limits);
  // It cannot queue, since it runs already; so it may use the room that the queue would have.
  if (!record.has_ended() && counts.running >= limits.max_running + limits.max_queued) {
    throw too_many_jobs(limits);
  }
  insert(tables, record, limits);
  return record;
}

void job_store::admit(const std::string& tenant, const job_settings& limits) {
  auto tables = open(access::write);
  const auto taken = std::min(tables.count(tenant, running), limits.max_running);
  const auto next = tables.select(tenant, queued, {.limit = limits.max_running - taken});
  for (const auto& reference : next) {
    const auto stored = tables.get(reference.id).value();
    auto admitted = stored;
    admitted.state = job_state::running;
    tables.replace(stored, admitted);
  }
  if (!next.empty()) commit(tables, tenant);
}

void job_store::insert(job_tables& tables, job& record, const job_settings& limits) {
  tables.put_tenant(record.tenant, {tables.tenant(record.tenant).stored_bytes, limits.retention});
  tables.insert(record);
  commit(tables, record.tenant);
}

}  // namespace bulkhead
