#include "tools/jobs/job_view.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/utf8.hpp"
#include "config/runner.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t shown_command_bytes = 2000;

std::string relative_cwd(const job& shown) {
  if (shown.cwd == shown.workspace) return ".";
  const auto prefix = shown.workspace + '/';
  return shown.cwd.starts_with(prefix) ? shown.cwd.substr(prefix.size()) : shown.cwd;
}

void set_reach(json& fields, const sandbox_notes& seen) {
  if (!seen.hosts.empty()) fields["hosts"] = seen.hosts;
  if (seen.ports.empty()) return;
  auto& ports = fields["ports"] = json::array();
  for (const auto& [port, url] : seen.ports) ports.push_back({{"port", port}, {"url", url}});
}

}  // namespace

std::string ending_text(std::optional<int> exit_code, std::optional<int> signal) {
  if (exit_code) return fmt::format("exit {}", *exit_code);
  return signal ? "killed by " + signal_name(*signal) : "";
}

void set_ending(json& fields, std::optional<int> exit_code, std::optional<int> signal) {
  set_if_present(fields, "exit_code", exit_code);
  if (signal) fields["signal"] = signal_name(*signal);
}

std::string state_text(const job& shown) {
  const auto detail = shown.reason.value_or(ending_text(shown.exit_code, shown.signal));
  if (detail.empty()) return std::string{name_of(shown.state)};
  return fmt::format("{} ({})", name_of(shown.state), printable(detail));
}

std::optional<milliseconds> duration_of(const job& shown) {
  if (!shown.started_at || shown.state == job_state::lost) return std::nullopt;
  return std::max(shown.ended_at.value_or(wall_clock_now()) - *shown.started_at, milliseconds{0});
}

void add_failed_stage(tool_result& result, const std::vector<int>& exit_codes) {
  if (exit_codes.empty()) return;
  result.structured["stage_exit_codes"] = exit_codes;
  result.text += fmt::format("\n[a stage of the pipeline failed: its exit codes were {}]",
                             fmt::join(exit_codes, " | "));
}

json with_stages(json fields) {
  fields["stage_exit_codes"] = schema::list_of({{"type", "integer"}});
  return fields;
}

std::string leftovers_text(std::uint64_t processes) {
  return processes == 1
             ? "1 process it started is still running; job_cancel ends it"
             : fmt::format("{} processes it started are still running; job_cancel ends them",
                           processes);
}

void add_seen(tool_result& result, const sandbox_notes& seen) {
  set_reach(result.structured, seen);
  if (!seen.hosts.empty())
    result.text +=
        fmt::format("\n[hosts: {}]", printable(fmt::to_string(fmt::join(seen.hosts, ", "))));
  for (const auto& [port, url] : seen.ports)
    result.text += fmt::format("\n[port {}: the user can open {}]", port, url);
  for (const auto& [kind, target, remedy] : seen.blocked) {
    result.structured["blocked"].push_back(
        {{"kind", kind}, {"target", os::shown_name(target)}, {"remedy", os::shown_name(remedy)}});
    result.text +=
        fmt::format("\n[blocked: {} {}. {}]", kind, printable(target), printable(remedy));
  }
  if (!seen.awaited_host.empty())
    result.add_note("a connection to " + printable(seen.awaited_host) +
                    " waits for the user's answer");
}

void finish_with_seen(call& self, const job& owner, tool_result page) {
  if (!owner.is_sandboxed) return self.finish(std::move(page));
  self.await_job(owner.id, {}, [&self, page = std::move(page)](const job& now) mutable {
    add_seen(page, {.blocked = now.seen.blocked,
                    .ports = now.seen.ports,
                    .awaited_host = now.seen.awaited_host});
    self.finish(std::move(page));
  });
}

json with_seen(json fields) {
  fields["hosts"] = schema::list_of({{"type", "string"}});
  fields["ports"] =
      schema::list_of(schema::object(schema::fields({{"port", "integer"}, {"url", "string"}})));
  fields["blocked"] = schema::list_of(schema::object(
      schema::fields({{"kind", "string"}, {"target", "string"}, {"remedy", "string"}})));
  return fields;
}

json job_schema_fields(const workspace& place) {
  auto fields = schema::fields({{"job_id", "string"},
                                {"state", "string"},
                                {"command", "string"},
                                {"name", "string"},
                                {"cwd", "string"},
                                {"interactive", "boolean"},
                                {"exit_code", "integer"},
                                {"signal", "string"},
                                {"reason", "string"},
                                {"limit", "string"},
                                {"created_at", "string"},
                                {"started_at", "string"},
                                {"ended_at", "string"},
                                {"duration_ms", "integer"},
                                {"output_bytes", "integer"},
                                {"processes_left", "integer"},
                                {"processes_ended", "integer"}});
  for (const auto& [name, each] : place.settings.runners) {
    fields.update(schema::fields({{"runner", "string"}}));
    fields.update(each.kind->result_fields());
  }
  return with_stages(with_seen(std::move(fields)));
}

json job_fields(const job& shown, std::size_t max_command_bytes) {
  json fields;
  fields["job_id"] = shown.id;
  fields["state"] = name_of(shown.state);
  fields["command"] = abbreviated(shown.command, max_command_bytes);
  fields["cwd"] = relative_cwd(shown);
  fields["created_at"] = iso8601(shown.created_at);
  fields["output_bytes"] = shown.output_bytes;
  fields["processes_left"] = shown.processes_left;
  set_if_present(fields, "name", shown.name);
  if (shown.is_interactive) fields["interactive"] = true;
  if (shown.placement) {
    fields["runner"] = shown.placement->runner;
    fields.update(shown.placement->shown.fields);
  }
  set_if_present(fields, "reason", shown.reason);
  set_if_present(fields, "limit", shown.limit);
  if (shown.processes_ended > 0) fields["processes_ended"] = shown.processes_ended;
  set_ending(fields, shown.exit_code, shown.signal);
  set_reach(fields, shown.seen);
  if (shown.started_at) fields["started_at"] = iso8601(*shown.started_at);
  if (shown.ended_at) fields["ended_at"] = iso8601(*shown.ended_at);
  if (const auto duration = duration_of(shown)) fields["duration_ms"] = duration->count();
  return fields;
}

std::vector<std::string> particulars_of(const job& shown) {
  std::vector<std::string> facts;
  if (shown.is_interactive) facts.emplace_back("interactive");
  if (const auto& place = shown.placement)
    facts.push_back("runner: " + place->runner + printable(place->shown.text));
  if (shown.cwd != shown.workspace) facts.push_back("cwd: " + printable(relative_cwd(shown)));
  if (shown.limit) facts.push_back("limit: " + *shown.limit);
  facts.push_back("created: " + iso8601(shown.created_at));
  // Otherwise these two follow from the first and the duration.
  if (shown.started_at && *shown.started_at - shown.created_at >= std::chrono::seconds{1})
    facts.push_back("started: " + iso8601(*shown.started_at));
  if (shown.ended_at && !duration_of(shown)) facts.push_back("ended: " + iso8601(*shown.ended_at));
  facts.push_back(fmt::format("output: {} bytes", shown.output_bytes));
  return facts;
}

tool_result job_result(const job& shown, job_detail detail) {
  const bool is_full = detail == job_detail::full;
  auto text = fmt::format("{} {}", shown.id, state_text(shown));
  if (const auto duration = duration_of(shown)) {
    text += fmt::format(" {} {}", shown.has_ended() ? "after" : "for", readable(*duration));
  }
  if (shown.name) text += "\nname: " + printable(*shown.name);
  if (is_full) text += "\ncommand: " + printable(abbreviated(shown.command, shown_command_bytes));
  for (const auto& fact : particulars_of(shown)) text += '\n' + fact;
  tool_result result{std::move(text), job_fields(shown, shown_command_bytes)};
  add_failed_stage(result, shown.stage_exit_codes);
  if (shown.state == job_state::queued && !shown.reason)
    result.add_note("it starts once there is room");
  if (shown.is_interactive && !shown.has_ended()) result.add_note("job_input types into it");
  if (shown.processes_left > 0) result.add_note(leftovers_text(shown.processes_left));
  if (shown.processes_ended > 0) {
    result.add_note(
        fmt::format("{} that it left running {} ended; run a server with job_start, without &",
                    shown.processes_ended == 1 ? "1 process"
                                               : fmt::format("{} processes", shown.processes_ended),
                    shown.processes_ended == 1 ? "was" : "were"));
  }
  add_seen(result, shown.seen);
  return result;
}

}  // namespace bulkhead
