/// A workspace's jobs and changes as one list, newest first. A job and its change are one entry.

#include "base/names.hpp"
#include "base/path.hpp"
#include "changes/history.hpp"
#include "features/console/inquiry.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/jobs/job_view.hpp"

namespace bulkhead::console {
namespace {

constexpr std::size_t entries_in_page = 30;

timestamp time_of(const changes::heading& head) {
  return timestamp{std::chrono::floor<milliseconds>(std::chrono::nanoseconds{head.started_ns})};
}

json fields_of(const changes::change_view& change) {
  const auto& [head, told, is_open] = change;
  json fields{{"change_id", head.id},    {"source", head.source},
              {"subject", head.subject}, {"is_open", is_open},
              {"paths", json::array()},  {"more_paths", told.rows - told.first_rows.size()}};
  for (std::size_t kind = 0; kind < told.counts.size(); ++kind)
    fields[changes::kind_names.at(kind)] = told.counts.at(kind);
  for (const auto& each : told.first_rows) {
    const bool is_in_root = !head.roots.empty() && os::is_within(each.path, head.roots.front());
    fields["paths"].push_back(
        os::shown_name(is_in_root ? os::below(each.path, head.roots.front()) : each.path) +
        (each.is_folder ? "/" : ""));
  }
  return fields;
}

class timeline {
 public:
  explicit timeline(const inquiry& asked) : asked_(asked) {
    if (const auto folder = asked.server.state.changes(place_.id);
        std::filesystem::exists(folder + "/pool"))
      changes_ = kept_.emplace(change_keeping{.folder = folder}).list();
    std::erase_if(changes_, [&](const auto& each) {
      return std::cmp_greater_equal(each.head.started_ns, change_position_);
    });
  }

  json page() {
    const auto found = jobs_.search({{{}, entries_in_page + 1, job_position_}, place_.id});
    auto next_job = found.jobs.begin();
    json page{{"items", json::array()}};
    for (auto& items = page["items"]; items.size() < entries_in_page;) {
      while (!changes_.empty() && jobs_.look_at(changes::job_id_for(changes_.back().head.id)))
        changes_.pop_back();
      if (next_job != found.jobs.end() &&
          (changes_.empty() || next_job->created_at >= time_of(changes_.back().head))) {
        items.push_back(entry_of(*next_job++));
      } else if (changes_.empty()) {
        return page;
      } else if (auto entry = take_change(); !entry.is_null()) {
        items.push_back(std::move(entry));
      }
    }
    // As text, since a script's numbers cannot hold nanoseconds.
    if (next_job != found.jobs.end() || !changes_.empty())
      page["next"] = {{"before", std::to_string(job_position_)},
                      {"before_ns", std::to_string(change_position_)}};
    return page;
  }

 private:
  json entry_of(const job& shown) {
    job_position_ = shown.sequence;
    json entry{{"id", shown.id},
               {"at", iso8601(shown.created_at)},
               {"job", console::fields_of(shown, place_)}};
    if (const auto change =
            kept_ ? changes::view_of(*kept_, changes::change_id_for(shown.id)) : std::nullopt)
      entry["change"] = fields_of(*change);
    return entry;
  }

  /// Null if it has come to nothing.
  json take_change() {
    const auto head = std::move(changes_.back().head);
    changes_.pop_back();
    change_position_ = static_cast<std::uint64_t>(head.started_ns);
    const auto change = changes::view_of(*kept_, head.id);
    if (!change) return {};
    auto fields = fields_of(*change);
    if (const auto report = filed_report(*kept_, head.id); report && report->exit) {
      set_ending(fields, report->exit->exit_code, report->exit->signal);
      fields["refusals"] = report->exit->seen.blocked.size();
    }
    return {{"id", head.id}, {"at", iso8601(time_of(head))}, {"change", fields}};
  }

  const inquiry& asked_;
  const workspace_figures& place_ = asked_.workspace();
  const job_store& jobs_ = asked_.server.actors.jobs;
  std::uint64_t job_position_ = asked_.position().value_or(INT64_MAX);
  std::uint64_t change_position_ = asked_.position("before_ns").value_or(INT64_MAX);
  std::optional<changes::store> kept_;
  std::vector<changes::listed_change> changes_;  // Yet to be shown, the newest last.
};

}  // namespace

std::vector<topic> timeline_topics() {
  return {{"timeline",
           topic::one_workspace,
           {count_parameter("before"), count_parameter("before_ns")},
           [](const inquiry& asked) { return timeline{asked}.page(); }}};
}

}  // namespace bulkhead::console
