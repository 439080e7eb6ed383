#include "base/names.hpp"
#include "features/console/inquiry.hpp"
#include "sandbox/ledger.hpp"

namespace bulkhead::console {
namespace {

struct row {
  const workspace_figures* figures;
  tenant_usage stored;
  os::tenant_use used;
  std::array<std::uint64_t, layer_names.size()> errors{};
};

/// What it is sorted by, largest first. The key is the name of a field, or of a layer.
std::uint64_t rank_of(const row& each, const std::string& key) {
  if (const auto* layer = std::ranges::find(layer_names, key); layer != layer_names.end())
    return each.errors.at(static_cast<std::size_t>(layer - layer_names.begin()));
  if (key == "jobs") return each.stored.jobs.running + each.stored.jobs.queued;
  if (key == "log_bytes") return each.stored.log_bytes;
  if (key == "cpu_ms") return static_cast<std::uint64_t>(each.used.cpu_time.count());
  if (key == "peak_memory_bytes") return each.used.peak_memory_bytes;
  if (key == "calls") return each.figures->calls.running + each.figures->calls.waiting;
  return key == "calls_ended" ? each.figures->calls_ended : 0;
}

json fields_of(const row& each) {
  const auto& figures = *each.figures;
  json fields{{"name", figures.name},
              {"root", os::shown_name(figures.root)},
              {"trouble", figures.trouble},
              {"calls",
               {{"running", figures.calls.running},
                {"waiting", figures.calls.waiting},
                {"max", figures.max_calls}}},
              {"jobs",
               {{"running", each.stored.jobs.running},
                {"queued", each.stored.jobs.queued},
                {"max", figures.max_jobs}}},
              {"log_bytes", each.stored.log_bytes},
              {"cpu_ms", each.used.cpu_time.count()},
              {"peak_memory_bytes", each.used.peak_memory_bytes},
              {"sessions", figures.sessions},
              {"calls_ended", figures.calls_ended},
              {"error_classes", json::array()}};
  for (std::size_t layer = 0; layer < layer_names.size(); ++layer)
    fields["errors"][std::string{layer_names.at(layer)}] = each.errors.at(layer);
  for (const auto& [kind, count] : figures.errors)
    fields["error_classes"].push_back(
        {{"layer", layer_names.at(layer_of(kind))}, {"name", name_of(kind)}, {"count", count}});
  return fields;
}

std::vector<row> rows_for(const inquiry& asked) {
  const auto usage = asked.server.actors.jobs.usage();
  const auto text = asked.given.text("text").value_or("");
  std::vector<row> rows;
  for (const auto& each : asked.workspaces) {
    if (!has_text(asked.server.has_tenants ? each.name : each.root, text)) continue;
    auto& added = rows.emplace_back(row{&each});
    if (const auto stored = usage.find(each.id); stored != usage.end())
      added.stored = stored->second;
    for (const auto& [kind, count] : each.errors) added.errors.at(layer_of(kind)) += count;
  }
  return rows;
}

json list_workspaces(const inquiry& asked) {
  auto rows = rows_for(asked);
  const auto key = asked.given.text("sort").value_or("name");
  // Each has a file of its own, so only a sort by them reads them all.
  const auto read_use = [&](row& each) {
    each.used = os::read_ledger(asked.server.state.sandbox(each.figures->id));
  };
  if (key == "cpu_ms" || key == "peak_memory_bytes") std::ranges::for_each(rows, read_use);
  std::ranges::sort(rows, {}, [&](const row& each) {
    const auto& figures = *each.figures;
    return std::tuple<bool, std::uint64_t, const std::string&>{
        figures.trouble.empty(), ~rank_of(each, key),
        asked.server.has_tenants ? figures.name : figures.root};
  });
  if (asked.given.flag("reversed")) std::ranges::reverse(rows);

  json page{{"items", json::array()}, {"total", rows.size()}};
  auto index = asked.position().value_or(0);
  for (; index < rows.size() && page["items"].size() < page_length; ++index) {
    read_use(rows[index]);
    auto& fields = page["items"].emplace_back(fields_of(rows[index]));
    if (asked.server.has_tenants) continue;
    // With no server running, the store does not know which have ended.
    job_search running{{job_state::running, page_length}, rows[index].figures->id};
    fields["jobs"]["running"] = asked.server.actors.jobs.search(running).jobs.size();
    fields["waiting"] = waiting_in(*rows[index].figures, asked).size();
  }
  if (index < rows.size()) page["next"] = {{"before", index}};
  return page;
}

}  // namespace

std::vector<topic> workspace_topics() {
  return {{"workspaces",
           topic::one_or_all,
           {text_parameter("text"),
            text_parameter("sort"),
            {"reversed", value_kind::flag},
            count_parameter("before")},
           list_workspaces}};
}

}  // namespace bulkhead::console
