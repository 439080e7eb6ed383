#include <fmt/format.h>

#include <csignal>

#include "base/utf8.hpp"
#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds time_to_react{300};

tool_result present(const job& now) {
  auto result = job_result(now);
  if (!now.is_settled()) result.error = not_gone_yet(now);
  return result;
}

int signal_from(const arguments& given) {
  const auto written = given.text("signal").value_or("");
  if (const auto signal = written.empty() ? SIGTERM : signal_named(written)) return *signal;
  throw failure{
      error_class::invalid_argument,
      fmt::format("{} is not a signal, such as INT, TERM, KILL or HUP.", in_quotes(written))};
}

bool asks_to_end(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGKILL;
}

void cancel(call& self, const std::string& id, const workspace& place) {
  self.await_job(id, cancelling(), [&self, &place](const job& now) {
    finish_with_changes(self, now, place, present(now));
  });
}

void require_reachable(const job& target, int signal, const workspace& place) {
  if (target.placement) {
    throw failure{
        error_class::invalid_argument,
        "No signal was sent: a job on a cluster can only be cancelled, without `signal`."};
  }
  if (!asks_to_end(signal) && place.sandbox && place.sandbox->cell.is_personal() &&
      !target.is_sandboxed) {
    throw failure{error_class::denied,
                  "No signal was sent: the job runs outside the sandbox, so it can only be ended."};
  }
}

void report_signal(call& self, const std::string& id, int signal, const workspace& place) {
  const job_wait wait{.until = &job::is_settled, .patience = time_to_react, .is_open_ended = false};
  self.await_job(id, wait, [signal, &self, &place](const job& now) {
    auto result = job_result(now);
    result.add_note(fmt::format("{} was sent{}", signal_name(signal),
                                now.is_settled() ? "" : ", and the job was not ended"));
    finish_with_changes(self, now, place, std::move(result));
  });
}

/// A keeper heeds only the first request to cancel, so the usual one can follow this.
void send_signal(call& self, const job& target, int signal, const workspace& place) {
  require_reachable(target, signal, place);
  const auto order = os::record{asks_to_end(signal) ? "cancel" : "signal"}.add("signal", signal);
  self.offload(
      [order, folder = place.state.job(target.id)](const auto&) {
        if (const auto marker = folder.inspect().marker; marker && marker->predates_screens)
          throw failure{error_class::conflict,
                        "No signal was sent: the job is from before an upgrade, and can only be "
                        "cancelled, without `signal`."};
        return folder.send_to_keeper(order);
      },
      [target, signal, &self, &place](bool is_sent) {
        if (asks_to_end(signal)) return cancel(self, target.id, place);
        if (is_sent) return report_signal(self, target.id, signal, place);
        throw failure{error_class::conflict,
                      fmt::format("No signal was sent: the job is {}.", state_text(target))};
      });
}

call_plan plan(const arguments& given, const workspace& place) {
  const auto run = [id = *given.text("job_id"), signal = signal_from(given), &place](call& self) {
    if (signal == SIGTERM) return cancel(self, id, place);
    self.await_job(id, until_under_way(), [signal, &self, &place](const job& target) {
      send_signal(self, target, signal, place);
    });
  };
  return {.needs_slot = false, .time_limit = cancelling().patience, .run = run};
}

}  // namespace

tool job_cancel(const workspace& place) {
  return {.name = "job_cancel",
          .title = "Cancel a job",
          .description =
              "End a job and every process it started (TERM, then KILL after 2 s). Returns once "
              "they are gone. Its output stays readable.",
          .hints = {.destructive = true},
          .parameters = {job_id_parameter(),
                         {"signal", value_kind::text,
                          "INT or KILL in place of TERM. Any other, such as HUP, is only sent."}},
          .result_fields = with_changes(job_schema_fields(place)),
          .plan = [&place](const arguments& given) { return plan(given, place); }};
}

}  // namespace bulkhead
