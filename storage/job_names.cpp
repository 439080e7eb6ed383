/// The part of `job_store` that finds a job by other words than its id.

#include <fmt/format.h>

#include "base/failure.hpp"
#include "base/utf8.hpp"
#include "storage/job_store.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t newest_of_each_state = 200;  // All tenants wait while these are read.
constexpr std::size_t least_id_letters = 3;

std::vector<job_reference> newest_jobs(const job_tables& tables,
                                       const std::vector<std::string>& tenants) {
  std::vector<job_reference> all;
  for (const auto& tenant : tenants) {
    for (const auto state : job_state_names)
      std::ranges::move(
          tables.select(tenant, state, {lmdb::order::descending, newest_of_each_state}),
          std::back_inserter(all));
  }
  std::ranges::sort(all, std::greater{}, &job_reference::sequence);
  return all;
}

}  // namespace

std::string job_store::id_meant_by(const std::optional<std::string>& tenant,
                                   const std::string& written) const {
  if (is_job_id(written)) return written;
  const auto tables = open(lmdb::access::read);
  const auto start = written.starts_with("job_") ? written : "job_" + written;
  std::vector<std::string> live;
  std::vector<std::string> ended;
  std::vector<std::string> by_start;
  for (const auto& [sequence, id] :
       newest_jobs(tables, tenant ? std::vector{*tenant} : tables.tenants())) {
    if (const auto each = tables.get(id); each && each->name == written)
      (each->is_settled() ? ended : live).push_back(id);
    if (start.size() >= std::string_view{"job_"}.size() + least_id_letters && id.starts_with(start))
      by_start.push_back(id);
  }
  if (live.empty() && !ended.empty()) return ended.front();
  const auto& found = live.empty() ? by_start : live;
  if (found.size() <= 1) return found.empty() ? written : found.front();
  throw failure{error_class::conflict,
                fmt::format("{} could be any of {} jobs, such as {} or {}. Give the id.",
                            in_quotes(written), found.size(), found[0], found[1])};
}

}  // namespace bulkhead
