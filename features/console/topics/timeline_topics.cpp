/// A workspace's jobs, changes and incidents as one list, newest first. A job and its change are
/// one entry.

#include "base/names.hpp"
#include "base/path.hpp"
#include "changes/history.hpp"
#include "features/console/inquiry.hpp"
#include "governance/incidents.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/jobs/job_view.hpp"

namespace bulkhead::console {
namespace {

constexpr std::size_t entries_in_page = 30;

/// What a short call has left: a change, or else an incident.
struct trace {
  std::int64_t at_ns;
  std::string change_id;
  incident noted;

  timestamp time() const {
    return timestamp{std::chrono::floor<milliseconds>(std::chrono::nanoseconds{at_ns})};
  }
};

json fields_of(const incident& noted) {
  tool_result result{.structured = {{"command", noted.command},
                                    {"output", noted.output},
                                    {"ran_outside", noted.ran_outside}}};
  set_ending(result.structured, noted.exit_code, noted.signal);
  add_seen(result, {.blocked = noted.blocked});
  return result.structured;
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
        std::filesystem::exists(folder + "/pool")) {
      for (const auto& each : kept_.emplace(change_keeping{.folder = folder}).list())
        traces_.push_back({each.head.started_ns, each.head.id});
    }
    for (auto& each : noted_incidents(asked.server.state, place_.id)) {
      if (!each.has_change)
        traces_.push_back({each.at.time_since_epoch().count(), "", std::move(each)});
    }
    std::erase_if(traces_, [&](const trace& each) {
      return std::cmp_greater_equal(each.at_ns, trace_position_);
    });
    std::ranges::stable_sort(traces_, {}, &trace::at_ns);
  }

  json page() {
    const auto found = jobs_.search({{{}, entries_in_page + 1, job_position_}, place_.id});
    auto next_job = found.jobs.begin();
    json page{{"items", json::array()}};
    for (auto& items = page["items"]; items.size() < entries_in_page;) {
      while (!traces_.empty() && is_of_job(traces_.back())) traces_.pop_back();
      if (next_job != found.jobs.end() &&
          (traces_.empty() || next_job->created_at >= traces_.back().time())) {
        items.push_back(entry_of(*next_job++));
      } else if (traces_.empty()) {
        return page;
      } else if (auto entry = take_trace(); !entry.is_null()) {
        items.push_back(std::move(entry));
      }
    }
    // As text, since a script's numbers cannot hold nanoseconds.
    if (next_job != found.jobs.end() || !traces_.empty())
      page["next"] = {{"before", std::to_string(job_position_)},
                      {"before_ns", std::to_string(trace_position_)}};
    return page;
  }

 private:
  bool is_of_job(const trace& left) const {
    return !left.change_id.empty() && jobs_.look_at(changes::job_id_for(left.change_id));
  }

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
  json take_trace() {
    const auto taken = std::move(traces_.back());
    traces_.pop_back();
    trace_position_ = static_cast<std::uint64_t>(taken.at_ns);
    const auto at = iso8601(taken.time());
    if (taken.change_id.empty())
      return {
          {"id", std::to_string(taken.at_ns)}, {"at", at}, {"incident", fields_of(taken.noted)}};
    const auto change = changes::view_of(*kept_, taken.change_id);
    if (!change) return {};
    auto fields = fields_of(*change);
    if (const auto report = filed_report(*kept_, taken.change_id); report && report->exit) {
      set_ending(fields, report->exit->exit_code, report->exit->signal);
      fields["refusals"] = report->exit->seen.blocked.size();
    }
    return {{"id", taken.change_id}, {"at", at}, {"change", fields}};
  }

  const inquiry& asked_;
  const workspace_figures& place_ = asked_.workspace();
  const job_store& jobs_ = asked_.server.actors.jobs;
  std::uint64_t job_position_ = asked_.position().value_or(INT64_MAX);
  std::uint64_t trace_position_ = asked_.position("before_ns").value_or(INT64_MAX);
  std::optional<changes::store> kept_;
  std::vector<trace> traces_;  // Yet to be shown, the newest last.
};

}  // namespace

std::vector<topic> timeline_topics() {
  return {{"timeline",
           topic::one_workspace,
           {count_parameter("before"), count_parameter("before_ns")},
           [](const inquiry& asked) { return timeline{asked}.page(); }}};
}

}  // namespace bulkhead::console
