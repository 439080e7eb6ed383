#include <cstring>

#include "storage/job_store.hpp"

namespace bulkhead {
namespace {

bool mentions(const job& record, const std::string& text) {
  const auto has_it = [&](const std::string& field) {
    return ::strcasestr(field.c_str(), text.c_str()) != nullptr;
  };
  return has_it(record.id) || has_it(record.name.value_or("")) || has_it(record.command);
}

}  // namespace

std::optional<job> job_store::look_at(const std::string& id) const {
  auto found = is_job_id(id) ? open(lmdb::access::read).get(id) : std::nullopt;
  if (found && !found->placement) found = take_snapshot(*found, folder_.job(id), runners_).job;
  if (found) describe_placement(*found, runners_);
  return found;
}

job_page job_store::search(const job_search& wanted) const {
  const auto tables = open(lmdb::access::read);
  // One that is filed as live may have come further while no server watched.
  const auto may_fit = [&](std::string_view tenant, job_state filed) {
    return (wanted.state.value_or(filed) == filed || filed <= job_state::running) &&
           wanted.is_included(tenant);
  };
  job_page page;
  for (const auto& [sequence, id] : tables.newest(wanted.tenant, may_fit)) {
    if (sequence >= wanted.before_sequence.value_or(UINT64_MAX) ||
        (!wanted.text.empty() && !tables.may_mention(id, wanted.text)))
      continue;
    auto record = tables.get(id).value();
    if (!mentions(record, wanted.text)) continue;
    if (!record.placement) record = take_snapshot(record, folder_.job(id), runners_).job;
    if (wanted.state.value_or(record.state) != record.state) continue;
    page.has_more = page.jobs.size() == wanted.limit;
    if (page.has_more) break;
    page.last_sequence = sequence;
    describe_placement(page.jobs.emplace_back(std::move(record)), runners_);
  }
  return page;
}

}  // namespace bulkhead
