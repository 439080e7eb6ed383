#include "storage/retention.hpp"

#include "keeper/job_log.hpp"

namespace bulkhead {

std::optional<timestamp> expiry_round::choose(const job_tables& tables, const std::string& tenant,
                                              milliseconds retention, std::uint64_t max_log_bytes) {
  auto log_bytes = tables.tenant(tenant).stored_bytes;
  if (log_bytes > max_log_bytes) {
    for (const auto& oldest :
         tables.select(tenant, job_group::logged, {.limit = max_size - size()})) {
      if (log_bytes <= max_log_bytes) break;
      log_bytes -= tables.get(oldest.id).value().stored_bytes;
      logs_.push_back(oldest.id);
    }
  }
  for (const auto& oldest :
       tables.select(tenant, job_group::settled, {.limit = max_size - size()})) {
    const auto due = tables.get(oldest.id).value().ended_at.value() + retention;
    if (due > wall_clock_now()) return due;
    whole_jobs_.push_back(oldest.id);
  }
  return std::nullopt;
}

void expiry_round::delete_files(const state_folder& state, shared_folders& shared) const {
  for (const auto& id : logs_) {
    const auto folder = state.job(id);
    shared.change_in(folder, [folder] { os::remove_log(folder.path()); });
  }
  for (const auto& id : whole_jobs_) {
    const auto folder = state.job(id);
    shared.change_in(folder, [folder] { folder.remove(); });
  }
}

void expiry_round::record(job_tables& tables) const {
  // Another server may have got there first.
  for (const auto& id : logs_) {
    if (const auto stored = tables.get(id)) {
      auto without_log = *stored;
      without_log.stored_bytes = 0;
      tables.replace(*stored, without_log);
    }
  }
  for (const auto& id : whole_jobs_) {
    if (const auto stored = tables.get(id)) tables.erase(*stored);
  }
}

}  // namespace bulkhead
