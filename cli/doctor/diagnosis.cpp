#include "cli/doctor/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/range/adaptor/map.hpp>

#include "app/terminal.hpp"
#include "config/deployment.hpp"
#include "config/quoting.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::string_view mistaken_call = "The call was refused, and its reply said why.";
constexpr std::string_view leave_to_model = "None, unless the model keeps repeating the call.";

// clang-format off
constexpr auto known_causes = std::to_array<known_cause>({
    {"tunnel_deadline", "tunnel deadline", true,
     "The reply came after limits.client_deadline_ms, or after the client had closed the pipe.",
     "Keep limits.max_queue_ms + shell.max_timeout_ms + 2 s below your client's or tunnel's deadline, "
     "and run long work with job_start. If these calls were short, the client left early: see its log."},
    {"tool_timeout", "MCP tool timeout", true,
     "The server stopped a call that had overrun its own time limit.",
     "Look for a stalled mount or disk under the roots and the state folder (`dmesg`, `df`), or a "
     "machine that was short of memory or suspended."},
    {trouble::overdue, "MCP tool timeout", true,
     "The call is still open, past limits.client_deadline_ms. The server should have ended it.",
     "See whether the server is stopped or stuck in a disk wait (`ps -o pid,stat,wchan -C bulkhead`), "
     "and restart it. Jobs go on."},
    {"shell_timeout", "shell timeout", true,
     "A command ran past its timeout_ms and was killed.",
     "Have the agent use job_start, or on_timeout=detach, for such commands. Raise "
     "shell.default_timeout_ms only if they nearly fit."},
    {trouble::time_budget, "filesystem budget", true,
     "A search or walk used all its time, and gave a partial result.",
     "Narrow the roots or the call's path, add bulky folders to files.heavy_folders, and look for a "
     "slow mount."},
    {"stdio_lifecycle", "stdio lifecycle", true,
     "The client closed the server's input, or signalled it, during the call.",
     "Find what restarted the client or tunnel-client at that time, in its log or the journal."},
    {trouble::unanswered, "stdio lifecycle", true,
     "The server died with the call open, so no reply was sent.",
     "Look for a SIGKILL, a lack of memory (`journalctl -k`) or a reboot at that time. If the store "
     "was damaged, the last line of the server's stderr says so."},
    {"client_cancelled", "client", true,
     "The client gave up on the call, or its user stopped it.",
     "If all took equally long, that is the client's deadline: set limits.client_deadline_ms to it, "
     "and shell.max_timeout_ms well below."},
    {"client_disconnected", "client", true,
     "The client, or a proxy, closed its connection before the reply.",
     "If all took equally long, that is the client's or the proxy's time-out: raise it, or lower "
     "shell.max_timeout_ms."},
    {"fs_budget", "filesystem budget", false,
     "A result met a budget, and came with a cursor for the rest.",
     "None if the agent follows the cursor or narrows the call. For larger pages, raise "
     "files.default_results or files.default_bytes."},
    {"overloaded", "budget", false, "There was no room for the call, and it never started.",
     "Raise limits.max_concurrent, as suggested below; for job_status and job_output, "
     "limits.max_waiters; for very large requests, limits.max_request_bytes."},
    {"quota_exceeded", "budget", false, "A job was refused for want of room, a command met a limit, or calls came too fast.",
     "End unwanted jobs (`bulkhead jobs list`), free the disk, or raise the limit that the reply named."},
    {"storage_failed", "runtime", false, "The job store could not be read or written.",
     "See the store check above. If it passes, the disk was full at that time."},
    {"runner_trouble", "runtime", false, "A runner did not answer, or a job's shared folder could not be used.",
     "See the runners check above, and the `cause` of the runner_trouble events in the log."},
    {"queue_trouble", "runtime", false, "Queued jobs could not be started, expired or watched.",
     "See the `cause` of the queue_trouble events in the log."},
    {"actor_crashed", "runtime", false, "An actor died during the call, which may have taken effect.",
     "Unless you were rehearsing with --chaos-rate, this is a bug: report it with the log."},
    {"actor_restart", "runtime", false, "An actor died and was restarted.",
     "Unless you were rehearsing with --chaos-rate, this is a bug: report it with the log."},
    {"spawn_failed", "work", false, "A command could not be started, or its keeper was killed.",
     "See the keeper check above, and the limits on processes and memory."},
    {"io_failed", "work", false, "A file could not be read or written.",
     "Check the permissions and free space under the roots."},
    {"protocol_error", "request", false, "A message was not valid MCP, or named an unknown method or tool.",
     "None if a client was probing for features. If the tools have changed, refresh its list of them."},
    {"timeout_over_limit", "request", false, "A call asked for more time than shell.max_timeout_ms.",
     "None: it was refused at once, and pointed to job_start."},
    {"denied", "request", false, "A path was outside the roots or private, or a policy refused a call.",
     "Add the folder to roots, if the agent should reach it. `bulkhead audit list` has the policies' refusals."},
    {"invalid_argument", "request", false, mistaken_call, leave_to_model},
    {"not_found", "request", false, mistaken_call, leave_to_model},
    {"conflict", "request", false, mistaken_call, leave_to_model},
});
// clang-format on

const occurrences* find_in(const history& past, const std::string& kind) {
  for (const auto* kinds : {&past.error_classes, &past.troubles}) {
    if (const auto found = kinds->find(kind); found != kinds->end()) return &found->second;
  }
  return nullptr;
}

/// The highest of the tools' percentiles, and whose it is.
std::pair<milliseconds, std::string> slowest(const history& past, unsigned percent) {
  std::pair<milliseconds, std::string> highest;
  for (const auto& [name, tool] : past.tools) {
    if (name != "tasks/result")
      highest = std::max(highest, {tool.durations.percentile(percent), name});
  }
  return highest;
}

std::vector<std::string> steps_beyond_server(const settings& chosen) {
  if (chosen.has_tenants && !chosen.tunnel) {
    return {
        "Read the proxy's log for the time of the hang, and ask /readyz through it. If that is "
        "clean, ask for runtime_status from the client, and run this again with --since 2m to see "
        "whether it arrived."};
  }
  if (!chosen.tunnel) {
    return {
        "Read the client's log for the time of the hang. Then ask for runtime_status in a new "
        "chat, and run this again with --since 2m to see whether it arrived."};
  }
  const bool is_system = chosen.service.scope == service_scope::system;
  const auto tunnel_log = fmt::format("tunnel-client's log (`journalctl {}-u {}`)",
                                      is_system ? "" : "--user ", chosen.service.tunnel_unit());
  const auto tunnel_health = fmt::format("its /readyz (`curl \"$(cat {})/readyz\"`)",
                                         quoting::shell_words({health_url_file(chosen.service)}));
  return {
      fmt::format(
          "Read {} for the time of the hang, and ask {}. A passed response deadline, failed "
          "polls, a restart or a 503 put the fault in the tunnel. On stdio it passes one "
          "request at a time, so a call can also miss its deadline waiting behind another.",
          tunnel_log, tunnel_health),
      "If those are clean, ask for runtime_status in a new chat, and run this again with --since "
      "2m. If that call is here and the new chat shows its answer, the tunnel works, and the old "
      "chat's stream was at fault: reload it. Its jobs have gone on. If the call is not here, the "
      "tunnel is not delivering."};
}

}  // namespace

std::vector<finding> findings_in(const history& past, part_list parts) {
  std::vector<known_cause> causes{known_causes.begin(), known_causes.end()};
  for (const auto* each : parts)
    causes.insert(causes.end(), each->causes.begin(), each->causes.end());
  std::vector<finding> findings;
  auto unknown = past.error_classes;
  for (const auto& cause : causes) {
    unknown.erase(cause.kind);
    if (const auto* seen = find_in(past, cause.kind)) {
      findings.push_back({cause.layer, cause.kind, *seen, cause.meaning, cause.next_step});
    }
  }
  for (const auto& [kind, seen] : unknown) {
    findings.push_back({"unknown", kind, seen, "A newer release logged this.", "Run its doctor."});
  }
  return findings;
}

std::optional<concurrency_advice> advise_concurrency(const history& past, const settings& chosen) {
  const auto [p99, tool] = slowest(past, 99);
  if (tool.empty()) return std::nullopt;
  concurrency_advice advice{.max_concurrent = chosen.limits.max_concurrent};
  if (const auto* refused = find_in(past, "overloaded")) {
    advice.max_concurrent =
        std::min<std::size_t>(std::max(advice.max_concurrent, past.peak_slots_wanted), 1024);
    advice.reasons = fmt::format("{} found no room. ", counted(refused->count, "call"));
  }
  // On stdio the tunnel's requests take turns, and the deadline of each runs while it waits.
  const auto in_a_row =
      static_cast<std::size_t>(chosen.limits.client_deadline / std::max(p99, milliseconds{1}));
  advice.tunnel_concurrent_requests = std::clamp<std::size_t>(
      in_a_row, 1,
      chosen.tunnel ? chosen.tunnel->max_concurrent_requests : chosen.profile.max_concurrent);
  advice.reasons += fmt::format(
      "The most slots wanted at once was {}. The highest p99 is {}, of {}, so {} in a row would "
      "fit the deadline of {}.",
      std::max<std::uint64_t>(past.peak_slots_wanted, 1), readable(p99), tool,
      counted(in_a_row, "call"), readable(chosen.limits.client_deadline));
  return advice;
}

conclusion conclusion_from(const history& past, const settings& chosen) {
  std::vector<std::string_view> layers;
  for (const auto& cause : known_causes) {
    if (cause.looks_like_hang && find_in(past, cause.kind) != nullptr &&
        std::count(layers.begin(), layers.end(), cause.layer) == 0) {
      layers.push_back(cause.layer);
    }
  }
  if (!layers.empty()) {
    return {"this_server",
            fmt::format(
                "Calls timed out or were cut short in these layers: {}. Start with those findings.",
                fmt::join(layers, ", "))};
  }
  if (const auto& open = past.open_calls; open.count > 0) {
    return {"in_progress", fmt::format("The server is at work on {} ({}), the oldest for {}, which "
                                       "is within the deadline. Ask again when that has passed.",
                                       counted(open.count, "call"),
                                       fmt::join(boost::adaptors::keys(open.by_tool), ", "),
                                       readable(open.longest))};
  }
  if (past.calls == 0) {
    return {
        "no_calls",
        "No call ended here in this time. If one was made, it did not arrive, or the server has "
        "another --config, state folder or user. `bulkhead smoke` shows whether a server can "
        "start.",
        steps_beyond_server(chosen)};
  }
  return {
      "beyond_server",
      fmt::format("Every call {}was answered in time, the slowest in {}. If one seemed to hang, "
                  "the fault lies beyond this server: {}. To tell them apart:",
                  past.missing_lines > 0 ? "that the log still has " : "",
                  readable(slowest(past, 100).first),
                  chosen.tunnel        ? "in the tunnel or in the hosted chat stream"
                  : chosen.has_tenants ? "in a proxy or in the client"
                                       : "in the client"),
      steps_beyond_server(chosen)};
}

}  // namespace bulkhead::cli
