/// The part of `job_store` that lists jobs in pages, newest first.

#include <algorithm>

#include "storage/job_store.hpp"

namespace bulkhead {
namespace {

using job_group::running;
using lmdb::access;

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

}  // namespace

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

}  // namespace bulkhead
