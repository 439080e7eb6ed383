#include "storage/job_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/failure.hpp"
#include "storage/retention.hpp"

namespace bulkhead {
namespace {

using job_group::queued;
using job_group::running;
using lmdb::access;

constexpr std::chrono::hours other_tenants_interval{1};

bool needs_server(const job& each) {
  const bool is_handed_over =
      each.placement && each.placement->submission == placement::handover::done;
  return !each.has_ended() && !each.started_at && !is_handed_over;
}

/// LMDB would take an empty file for a new store, and every job's folder would become a stray.
std::string unless_emptied(const state_folder& folder) {
  std::error_code missing;
  if (std::filesystem::file_size(folder.store() + "/data.mdb", missing) == 0 &&
      !std::filesystem::is_empty(folder.jobs())) {
    throw lmdb::damage(folder.store(), "it is empty, though there are jobs");
  }
  return folder.store();
}

}  // namespace

job_store::job_store(state_folder folder, runner_set runners)
    : folder_(std::move(folder)),
      runners_(std::move(runners)),
      environment_(unless_emptied(folder_)),
      schema_(environment_) {}

std::optional<job_snapshot> job_store::find(const std::string& id, const pending_reads& reads) {
  const auto stored = is_job_id(id) ? open(access::read).get(id) : std::nullopt;
  if (!stored) return std::nullopt;
  auto now = refresh(*stored, reads);
  describe_placement(now.job, runners_);
  return now;
}

store_report job_store::report(const std::string& tenant) {
  require_same_store();
  return {check_health(tenant), open(access::read).counts(tenant), folder_.free_bytes()};
}

usage_by_tenant job_store::usage() const {
  usage_by_tenant all;
  const auto tables = open(access::read);
  for (const auto& id : tables.tenants())
    all[id] = {tables.counts(id), tables.tenant(id).stored_bytes};
  return all;
}

bool job_store::has_waiting_job(const std::string& tenant) {
  const auto live = live_jobs(tenant);
  const auto is_queued = [](const live_job& each) { return each.state == job_state::queued; };
  const auto has_yet_to_start = [&](const live_job& each) {
    const auto found = find(each.id);
    return found && needs_server(found->job);
  };
  return std::ranges::any_of(live, is_queued) || std::ranges::any_of(live, has_yet_to_start);
}

void job_store::catch_up(const std::string& tenant) {
  const pending_reads reads{pending_reads::brief_patience};
  for (const auto& live : live_jobs(tenant)) find(live.id, reads);
}

std::optional<timestamp> job_store::expire(const std::string& tenant, const job_settings& limits) {
  if (environment_.is_damaged()) return std::nullopt;  // What it says is no ground for deleting.
  expiry_round round;
  const auto due =
      round.choose(open(access::read), tenant, limits.retention, limits.max_total_log_bytes);
  // A workspace may never see a server again, so its jobs are everybody's to expire.
  if (!others_expired_at_ || elapsed_since(*others_expired_at_) > other_tenants_interval) {
    environment_.forget_dead_readers();
    const auto tables = open(access::read);
    folder_.remove_strays([&](const std::string& id) {
      return tables.contains(id) || !shared_.answers(folder_.job(id));  // Or left for another day.
    });
    for (const auto& other : tables.tenants()) {
      if (other != tenant) round.choose(tables, other, tables.tenant(other).retention);
    }
    if (!round.is_full()) others_expired_at_ = steady_clock::now();
  }
  if (round.is_empty()) return due;

  round.delete_files(folder_, shared_);
  auto tables = open(access::write);
  round.record(tables);
  commit(tables, tenant);
  return due;
}

job_page job_store::forget(const std::string& tenant, const pending_reads& reads) {
  constexpr std::size_t page_size = 64;
  catch_up(tenant);
  expire(tenant, {.retention = milliseconds{0}});
  auto left = list(tenant, {.limit = page_size}, reads);
  if (!left.jobs.empty()) return left;
  auto tables = open(access::write);
  tables.erase_tenant(tenant);
  commit(tables, tenant);
  return left;
}

void job_store::take_over_sandboxed(const std::string& earlier, const std::string& tenant) {
  const auto has_jobs = [&](const job_tables& tables) {
    return std::ranges::any_of(job_state_names, [&](std::string_view state) {
      return !tables.select(earlier, state, {.limit = 1}).empty();
    });
  };
  if (!has_jobs(open(access::read))) return;
  auto tables = open(access::write);
  const auto own = tables.tenant(tenant);
  tables.put_tenant(tenant,
                    {own.stored_bytes, std::max(own.retention, tables.tenant(earlier).retention)});
  for (const auto state : job_state_names) {
    for (const auto& reference : tables.select(earlier, state, {})) {
      const auto stored = tables.get(reference.id).value();
      auto moved = stored;
      moved.tenant = tenant;
      moved.is_sandboxed = true;
      tables.transfer(stored, moved);
    }
  }
  commit(tables, tenant);
}

std::vector<live_job> job_store::live_jobs(const std::string& tenant) const {
  const auto tables = open(access::write);
  std::vector<live_job> live;
  for (const auto group : {running, queued, job_group::lingering}) {
    for (auto& reference : tables.select(tenant, group, {})) {
      live.push_back(
          {std::move(reference.id), group == queued ? job_state::queued : job_state::running});
    }
  }
  return live;
}

bool job_store::check_health(const std::string& tenant) try {
  if (healthy_ && !environment_.is_damaged()) return true;
  folder_.require_room();  // LMDB can reuse its own pages on a disk that has none to give.
  auto tables = open(access::write);
  tables.touch();
  commit(tables, tenant);
  return true;
} catch (const std::exception&) {
  return false;
}

job_tables job_store::open(access mode) const {
  if (mode == access::write) require_same_store();
  return {environment_, schema_, mode};
}

void job_store::require_same_store() const {
  if (!environment_.is_deleted()) return;
  throw failure{error_class::storage_failed,
                "The state folder was deleted or replaced while this server ran, so a job stored "
                "now would be lost. Restart the server."};
}

void job_store::commit(job_tables& tables, const std::string& tenant) {
  healthy_ = false;
  folder_.ring(tenant);  // Before the commit, or a crash between the two would tell nobody.
  tables.commit();
  healthy_ = true;
}

job_snapshot job_store::refresh(const job& stored, const pending_reads& reads) {
  job_snapshot now{stored};
  try {
    const auto folder = folder_.job(stored.id);
    const auto worker =
        stored.placement && !stored.is_settled() ? shared_.worker_of(folder) : nullptr;
    now = worker ? reads.ask(*worker, stored.id,
                             [stored, folder, runners = runners_] {
                               return take_snapshot(stored, folder, runners);
                             })
                 : take_snapshot(stored, folder, runners_);
  } catch (const std::runtime_error& error) {
    // One job must not stop the queue or hide the others of a list.
    now.job.reason = fmt::format("as last recorded: {}", error.what());
    now.is_readable = false;
    return now;
  }
  const bool newly_ended = now.job.has_ended() && !stored.has_ended();
  if (!newly_ended && now.job.is_settled() == stored.is_settled()) return now;
  try {
    auto tables = open(access::write);
    const auto latest = tables.get(stored.id);
    if (!latest) return now;
    if (latest->is_settled()) return {*latest, {}};  // Another server saw it first.
    tables.replace(*latest, now.job);
    commit(tables, stored.tenant);
  } catch (const std::exception&) {
    now.is_recorded = healthy_ = false;  // The folder still tells the truth.
  }
  return now;
}

}  // namespace bulkhead
