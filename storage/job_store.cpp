#include "storage/job_store.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/failure.hpp"
#include "changes/store/clearing.hpp"
#include "storage/retention.hpp"

namespace bulkhead {
namespace {

using lmdb::access;

constexpr std::string_view running = "running";
constexpr std::string_view queued = "queued";
constexpr std::chrono::hours other_tenants_interval{1};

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

job_counts counts_of(const job_tables& tables, const std::string& tenant) {
  return {tables.count(tenant, running), tables.count(tenant, queued),
          tables.count(tenant, job_group::lingering)};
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

/// A job in a remote runner's queue holds a turn, so it is filed as running though it shows as
/// queued. Any number of those two groups may be passed over, but the budgets keep them small.
bool is_listed_whole(const job_query& query) {
  return query.state == job_state::queued || query.state == job_state::running;
}

void add_candidates(const job_tables& tables, const std::string& tenant, const job_query& query,
                    std::vector<job_reference>& candidates) {
  job_tables::selection newest{.order = lmdb::order::descending};
  if (query.before_sequence) newest.before_sequence = *query.before_sequence;
  if (!is_listed_whole(query)) newest.limit = query.limit + 1;
  for (const auto state : job_state_names) {
    if (query.state && name_of(*query.state) != state) continue;
    const auto selected = tables.select(tenant, state, newest);
    candidates.insert(candidates.end(), selected.begin(), selected.end());
  }
  if (query.state != job_state::queued) return;
  for (auto& each : tables.select(tenant, running, newest)) {
    if (tables.get(each.id).value().placement) candidates.push_back(std::move(each));
  }
}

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
  const auto counts = counts_of(tables, record.tenant);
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
  const auto counts = counts_of(tables, record.tenant);
  if (!record.is_settled()) require_few_lingering(counts, limits);
  require_free_space(folder_, limits);
  // It cannot queue, since it runs already; so it may use the room that the queue would have.
  if (!record.has_ended() && counts.running >= limits.max_running + limits.max_queued) {
    throw too_many_jobs(limits);
  }
  insert(tables, record, limits);
  return record;
}

std::optional<job_snapshot> job_store::find(const std::string& id, const pending_reads& reads) {
  const auto stored = is_job_id(id) ? open(access::read).get(id) : std::nullopt;
  if (!stored) return std::nullopt;
  auto now = refresh(*stored, reads);
  describe_placement(now.job, runners_);
  return now;
}

job_page job_store::list(const std::optional<std::string>& tenant, const job_query& query,
                         const pending_reads& reads) {
  std::vector<job_reference> candidates;
  {
    const auto tables = open(access::read);
    for (const auto& owner : tenant ? std::vector{*tenant} : tables.tenants())
      add_candidates(tables, owner, query, candidates);
  }
  std::sort(candidates.begin(), candidates.end(),
            [](const auto& a, const auto& b) { return a.sequence > b.sequence; });

  const bool has_all = is_listed_whole(query);
  job_page page{.has_more = !has_all && candidates.size() > query.limit};
  if (page.has_more) candidates.resize(query.limit);
  bool lacks_answers = false;
  for (const auto& candidate : candidates) {
    if (page.jobs.size() == query.limit) {
      page.has_more = true;
      break;
    }
    page.last_sequence = candidate.sequence;
    try {
      auto found = find(candidate.id, reads);
      if (found && query.state.value_or(found->job.state) == found->job.state)
        page.jobs.push_back(std::move(found->job));
    } catch (const no_answer_yet&) {
      lacks_answers = true;  // The others are asked about meanwhile.
    }
  }
  if (lacks_answers) throw no_answer_yet{};
  return page;
}

store_report job_store::report(const std::string& tenant) {
  require_same_store();
  return {check_health(tenant), counts_of(open(access::read), tenant), folder_.free_bytes()};
}

usage_by_tenant job_store::usage() const {
  usage_by_tenant all;
  const auto tables = open(access::read);
  for (const auto& id : tables.tenants())
    all[id] = {counts_of(tables, id), tables.tenant(id).stored_bytes};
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

void job_store::insert(job_tables& tables, job& record, const job_settings& limits) {
  tables.put_tenant(record.tenant, {tables.tenant(record.tenant).stored_bytes, limits.retention});
  tables.insert(record);
  commit(tables, record.tenant);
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
