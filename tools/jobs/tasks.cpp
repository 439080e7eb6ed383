#include "tools/jobs/tasks.hpp"

#include <fmt/format.h>

#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/jobs/logs/follow.hpp"
#include "tools/jobs/logs/log_page.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t result_output_bytes = 4 * kib;
constexpr std::size_t tasks_per_page = 50;

/// As for shell_run: a command's own ending is a result, whatever its exit code.
std::optional<failure> failure_of(const job& ended) {
  if (ended.state == job_state::timed_out) {
    return failure{error_class::shell_timeout,
                   ended.reason ? "The job reached the cluster's time limit and was killed."
                                : "The job reached its timeout_ms and was killed."};
  }
  if (!ended.reason || !ended.has_ended()) return std::nullopt;
  return failure{error_class::spawn_failed,
                 "The job did not run to its end, and is not repeated. Check what it did before "
                 "you start it again."};
}

tool_result view_of(const job& shown, const workspace& place) {
  return {.tasks = {task_of(shown, place)}};
}

/// What job_start would have answered, had it waited for the end; and how the output ended.
tool_result final_result(const job& ended, const workspace& place) {
  const auto tail = logs::read_page_reaching(os::log_reader{place.state.job(ended.id).path()},
                                             ended, 0, ended.output_bytes, {result_output_bytes});
  auto result = job_result(ended);
  result.error = failure_of(ended);
  result.tasks = {task_of(ended, place)};
  logs::add_output(result, logs::page_result(tail));
  add_changes(result, change_of(changes::change_id_for(ended.id), ended.seen.unrecorded, place),
              place);
  return result;
}

void answer_with(call& self, const job& now, const workspace& place) {
  if (!now.has_ended()) return self.finish(view_of(now, place));
  logs::before_reading(self, now, [now, &self, &place] {
    self.offload([now, &place](const auto&) { return final_result(now, place); },
                 [&self](tool_result result) { self.finish(std::move(result)); });
  });
}

void get(call& self, const std::string& id, const workspace& place) {
  self.await_job(id, {}, [&](const job& now) { answer_with(self, now, place); });
}

/// The protocol has tasks/result wait for the end, however long that takes. It counts as a waiter.
void await_result(call& self, const std::string& id, const workspace& place) {
  self.await_job(id, {.until = &job::has_ended, .patience = endless},
                 [&](const job& now) { answer_with(self, now, place); });
}

tool_result too_late_to_cancel(const job& ended, const workspace& place) {
  auto result = view_of(ended, place);
  result.error = failure{error_class::conflict,
                         fmt::format("The task has ended already: {}.", state_text(ended))};
  return result;
}

void cancel(call& self, const std::string& id, const workspace& place) {
  self.await_job(id, {}, [&](const job& before) {
    if (before.has_ended()) return self.finish(too_late_to_cancel(before, place));
    self.await_job(before.id, cancelling(), [&](const job& now) {
      if (!now.has_ended()) throw not_gone_yet(now);
      self.finish(now.state == job_state::cancelled ? view_of(now, place)
                                                    : too_late_to_cancel(now, place));
    });
  });
}

tool list_method(const workspace& place) {
  const auto present = [&place](const job_page& page) {
    tool_result result;
    for (const auto& each : page.jobs) result.tasks.push_back(task_of(each, place));
    set_if_present(result.structured, "next_cursor", cursor_after(page));
    return result;
  };
  return {.name = task_method::list,
          .parameters = {{"cursor", value_kind::text}},
          .plan = [present](const arguments& given) {
            const job_query query{{}, tasks_per_page, list_position_from(given)};
            return call_plan{.run = [=](call& self) {
              self.list_jobs(
                  query, [present, &self](const job_page& page) { self.finish(present(page)); });
            }};
          }};
}

}  // namespace

task task_of(const job& shown, const workspace& place) {
  task viewed{.id = shown.id,
              .message = state_text(shown),
              .created_at = shown.created_at,
              .updated_at = shown.ended_at.value_or(shown.started_at.value_or(shown.created_at))};
  if (shown.has_ended()) viewed.status = failure_of(shown) ? task::failed : task::completed;
  if (shown.state == job_state::cancelled) viewed.status = task::cancelled;
  if (shown.is_settled()) {
    viewed.time_to_live = viewed.updated_at - shown.created_at + place.settings.jobs.retention;
  }
  return viewed;
}

std::vector<tool> task_methods(const workspace& place) {
  const auto on_one_task = [&place](const char* name, milliseconds time_limit, auto run) {
    return tool{.name = name,
                .parameters = {{.name = "taskId", .kind = value_kind::text, .required = true}},
                .plan = [=, &place](const arguments& given) {
                  return call_plan{false, time_limit,
                                   [run, id = *given.text("taskId"), &place](call& self) {
                                     run(self, id, place);
                                   }};
                }};
  };
  return {on_one_task(task_method::get, {}, get),
          on_one_task(task_method::result, endless, await_result),
          on_one_task(task_method::cancel, cancelling().patience, cancel), list_method(place)};
}

}  // namespace bulkhead
