#include <fmt/format.h>

#include "config/share.hpp"
#include "messages/mcp.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds sandbox_patience{10'000};

json limits_of(const settings& chosen) {
  auto limits = limits_on_work(chosen);
  limits.update({{"default_timeout_ms", chosen.shell.default_timeout.count()},
                 {"max_timeout_ms", chosen.shell.max_timeout.count()},
                 {"max_output_bytes", chosen.shell.max_output_bytes},
                 {"max_running", chosen.jobs.max_running},
                 {"max_queued", chosen.jobs.max_queued},
                 {"max_log_bytes", chosen.jobs.max_log_bytes},
                 {"min_free_bytes", chosen.jobs.min_free_bytes}});
  return limits;
}

std::string text_of(const runtime_report& report, const settings& chosen, bool healthy,
                    std::string_view sandbox) {
  auto text = fmt::format("Bulkhead {} is {}; profile {}, up {}\n", mcp::server_version,
                          healthy ? "healthy and ready" : "unhealthy", chosen.profile.name,
                          readable(report.uptime));
  text += fmt::format("sandbox: {}\n", sandbox);
  text += fmt::format("calls: {} running, {} waiting for a slot, {} waiting on jobs\n",
                      report.calls.running, report.calls.waiting, report.job_waiters);
  if (report.store) {
    text += fmt::format("jobs: {} running, {} queued, {} ended with processes left\n",
                        report.store->jobs.running, report.store->jobs.queued,
                        report.store->jobs.lingering);
    text += fmt::format("state folder: {} bytes free\n", report.store->free_bytes);
  }
  text += fmt::format("actors: {} live, {} restarts", report.live_actors, report.restarts);
  if (report.chaos_kills > 0)
    text += fmt::format(", {} killed by --chaos-rate", report.chaos_kills);
  text += "\nmailboxes:";
  for (const auto& [name, load] : report.mailboxes)
    text += fmt::format(" {} {}/{}", name, load.depth, load.capacity);
  text += fmt::format("\nlog lines dropped: {}\nlimits:", report.dropped_log_lines);
  const auto limits = limits_of(chosen);
  for (const auto& limit : limits.items()) {
    text += fmt::format("\n  {} {}", limit.key(), to_line(limit.value()));
  }
  return text;
}

/// Empty where no command is confined.
using sandbox_state = std::optional<or_failure<sandbox_kind>>;

sandbox_state state_of_sandbox(const workspace& place) try {
  return place.sandbox->kind();
} catch (const failure& broken) {
  return broken;
}

tool_result present(const runtime_report& report, const settings& chosen,
                    const sandbox_state& sandbox) {
  const auto* kind = sandbox ? std::get_if<sandbox_kind>(&*sandbox) : nullptr;
  const bool healthy = report.store && report.store->healthy;
  json fields{{"healthy", healthy},
              {"ready", report.store.has_value()},
              {"version", mcp::server_version},
              {"profile", chosen.profile.name},
              {"sandbox", chosen.sandbox.enabled},
              {"uptime_ms", report.uptime.count()},
              {"calls",
               {{"running", report.calls.running},
                {"waiting", report.calls.waiting},
                {"awaiting_jobs", report.job_waiters}}},
              {"actors", {{"live", report.live_actors}, {"restarts", report.restarts}}},
              {"dropped_log_lines", report.dropped_log_lines},
              {"limits", limits_of(chosen)}};
  if (report.chaos_kills > 0) fields["actors"]["chaos_kills"] = report.chaos_kills;
  for (const auto& [name, load] : report.mailboxes)
    fields["mailboxes"][std::string{name}] = {{"depth", load.depth}, {"capacity", load.capacity}};
  if (report.store) {
    fields["free_bytes"] = report.store->free_bytes;
    fields["jobs"] = {{"running", report.store->jobs.running},
                      {"queued", report.store->jobs.queued},
                      {"lingering", report.store->jobs.lingering}};
  }
  if (kind != nullptr) fields["sandbox_kind"] = name_of(*kind);
  const auto walls = kind != nullptr          ? fmt::format("on, by {}", name_of(*kind))
                     : chosen.sandbox.enabled ? "on"
                                              : "off";
  tool_result result{text_of(report, chosen, healthy, walls), std::move(fields)};
  if (sandbox && kind == nullptr) result.add_note(std::get<failure>(*sandbox).message);
  if (chosen.sandbox.enabled) result.add_note("sandboxed, " + summary_of(chosen.sandbox.network));
  if (!healthy)
    result.add_note(report.store ? "its job store is failing" : "its job store does not answer");
  if (report.store && report.store->free_bytes < chosen.jobs.min_free_bytes)
    result.add_note("the free space is below min_free_bytes, so new jobs are refused");
  return result;
}

json result_fields(const settings& chosen) {
  auto fields = schema::fields({{"healthy", "boolean"},
                                {"ready", "boolean"},
                                {"version", "string"},
                                {"profile", "string"},
                                {"sandbox", "boolean"},
                                {"sandbox_kind", "string"},
                                {"uptime_ms", "integer"},
                                {"free_bytes", "integer"},
                                {"dropped_log_lines", "integer"}});
  fields["calls"] = schema::object(schema::fields(
      {{"running", "integer"}, {"waiting", "integer"}, {"awaiting_jobs", "integer"}}));
  fields["jobs"] = schema::object(
      schema::fields({{"running", "integer"}, {"queued", "integer"}, {"lingering", "integer"}}));
  fields["actors"] = schema::object(
      schema::fields({{"live", "integer"}, {"restarts", "integer"}, {"chaos_kills", "integer"}}));
  const auto load = schema::object(schema::fields({{"depth", "integer"}, {"capacity", "integer"}}));
  fields["mailboxes"] = schema::object(
      {{"session", load}, {"budget", load}, {"job", load}, {"delegate", load}, {"store", load}});
  auto limits = limits_of(chosen);
  for (const char* if_set : {"max_memory_bytes", "max_processes", "max_disk_bytes", "max_cpu_ms"})
    limits[if_set] = 0;
  for (auto& limit : limits) limit = {{"type", "integer"}};
  fields["limits"] = schema::object(std::move(limits));
  return fields;
}

}  // namespace

tool runtime_status(const workspace& place) {
  const auto run = [&place](call& self) {
    const auto answer = [&](const sandbox_state& sandbox) {
      self.report_runtime([&, sandbox](const runtime_report& report) {
        self.finish(present(report, place.settings, sandbox));
      });
    };
    if (!place.sandbox || !place.settings.profile.runs_commands) return answer({});
    if (const auto kind = place.sandbox->known_kind()) return answer(*kind);
    self.offload([&place](const auto&) { return state_of_sandbox(place); }, answer);
  };
  return {.name = "runtime_status",
          .title = "Check the server",
          .description = "This server's health, load and limits. Answers even when it is busy.",
          .hints = {.read_only = true, .idempotent = true},
          .result_fields = result_fields(place.settings),
          .plan = [run](const arguments&) {
            return call_plan{.needs_slot = false, .time_limit = sandbox_patience, .run = run};
          }};
}

}  // namespace bulkhead
