#include <fmt/format.h>

#include "base/utf8.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t default_limit = 20;
constexpr std::size_t max_limit = 100;
constexpr std::size_t listed_command_bytes = 200;

std::string line_for(const job& shown) {
  auto line = fmt::format("{} {}", shown.id, state_text(shown));
  if (const auto duration = duration_of(shown)) line += ", " + readable(*duration);
  if (shown.processes_left > 0) line += fmt::format(", processes left: {}", shown.processes_left);
  if (shown.processes_ended > 0)
    line += fmt::format(", processes ended: {}", shown.processes_ended);
  for (const auto& fact : particulars_of(shown)) line += ", " + fact;
  for (const auto& each : shown.seen.ports)
    line += fmt::format(", port {}: {}", each.port, each.url);
  if (shown.name) line += ", " + in_quotes(*shown.name);
  return line + ": " + printable(abbreviated(shown.command, listed_command_bytes));
}

tool_result present(const job_page& page, const std::string& state) {
  tool_result result{.structured = {{"jobs", json::array()}}};
  std::vector<std::string> lines;
  for (const auto& each : page.jobs) {
    result.structured["jobs"].push_back(job_fields(each, listed_command_bytes));
    lines.push_back(line_for(each));
  }
  if (const auto cursor = cursor_after(page)) {
    result.structured["next_cursor"] = *cursor;
    lines.push_back(fmt::format("[older jobs follow: cursor \"{}\"]", *cursor));
  }
  if (lines.empty()) lines.push_back(state.empty() ? "No jobs." : "No " + state + " jobs.");
  result.text = fmt::to_string(fmt::join(lines, "\n"));
  return result;
}

}  // namespace

tool job_list(const workspace& place) {
  auto fields = schema::fields({{"next_cursor", "string"}});
  fields["jobs"] = schema::list_of(schema::object(job_schema_fields(place)));
  return {
      .name = "job_list",
      .title = "List jobs",
      .description = "This workspace's jobs, newest first, earlier conversations' included.",
      .hints = {.read_only = true, .idempotent = true},
      .parameters = {{.name = "state",
                      .kind = value_kind::text,
                      .choices = {job_state_names.begin(), job_state_names.end()}},
                     {.name = "limit",
                      .kind = value_kind::integer,
                      .description =
                          fmt::format("Default {}, at most {}.", default_limit, max_limit),
                      .minimum = 1},
                     {"cursor", value_kind::text, "The next_cursor of the last page."}},
      .result_fields = fields,
      .plan = [](const arguments& given) {
        const auto state = given.text("state").value_or("");
        const job_query query{job_state_named(state), given.size("limit", default_limit, max_limit),
                              list_position_from(given)};
        return call_plan{.run = [query, state](call& self) {
          self.list_jobs(
              query, [state, &self](const job_page& page) { self.finish(present(page, state)); });
        }};
      }};
}

}  // namespace bulkhead
