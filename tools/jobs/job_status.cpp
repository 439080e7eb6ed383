#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/jobs/logs/log_page.hpp"
#include "tools/jobs/logs/tail.hpp"
#include "tools/jobs/terminal/screen.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_jobs = 32;

std::vector<std::string> ids_from(const arguments& given) {
  auto ids = given.text_list("job_ids");
  if (const auto one = given.text("job_id"); one && (ids.empty() || !one->empty()))
    ids.insert(ids.begin(), *one);
  if (ids.empty()) throw failure{error_class::invalid_argument, "`job_id` is required."};
  return ids;
}

call_plan plan(const arguments& given, const workspace& place,
               const logs::shared_bookmarks& shown) {
  const auto wait = wait_from(given, place);
  const auto run = [ids = ids_from(given), wait, shown, &place](call& self) {
    glance_until(self, place, ids, {.patience = wait}, [=, &self, &place](const glance& seen) {
      auto result = job_result(seen.record);
      add_activity(result, seen.doing);
      if (ids.size() > 1 && !seen.record.has_ended())
        result.add_note("none of these jobs has ended");
      if (wait.count() == 0)
        return finish_with_changes(self, seen.record, place, std::move(result));
      advise_on_full_screen(result, seen);
      logs::finish_with_tail(self, std::move(result), seen.record, place, shown);
    });
  };
  return {.needs_slot = false, .time_limit = wait, .run = run};
}

}  // namespace

tool job_status(const workspace& place, const logs::shared_bookmarks& shown) {
  auto one = job_id_parameter();
  one.required = false;
  return {.name = "job_status",
          .title = "Check or await a job",
          .description =
              "A job's state (queued, running, completed, failed, cancelled, timed_out, lost) and "
              "exit code, or whether it is busy, idle or waiting for input. With wait_ms, returns "
              "as soon as the job ends or is at a prompt, with its last output.",
          .hints = {.read_only = true, .idempotent = true},
          .parameters = {one,
                         {.name = "job_ids",
                          .kind = value_kind::text_list,
                          .description = "Gives the first of these to end or prompt.",
                          .max_items = max_jobs},
                         wait_parameter("for it to end", place)},
          .result_fields = logs::with_tail(with_activity(with_changes(job_schema_fields(place)))),
          .plan = [&place, shown](const arguments& given) { return plan(given, place, shown); }};
}

}  // namespace bulkhead
