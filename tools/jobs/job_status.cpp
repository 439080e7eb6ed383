#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/jobs/logs/log_page.hpp"
#include "tools/jobs/logs/tail.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {

tool job_status(const workspace& place, const logs::shared_bookmarks& shown) {
  auto fields = with_changes(job_schema_fields(place));
  fields.update(logs::output_schema_fields());
  return {.name = "job_status",
          .title = "Check or await a job",
          .description =
              "A job's state (queued, running, completed, failed, cancelled, timed_out, lost) and "
              "exit code. With wait_ms, returns as soon as the job ends, with its last output.",
          .hints = {.read_only = true, .idempotent = true},
          .parameters = {job_id_parameter(), wait_parameter("for it to end", place)},
          .result_fields = fields,
          .plan = [&place, shown](const arguments& given) {
            const auto wait = wait_from(given, place);
            const auto run = [id = *given.text("job_id"), wait, shown, &place](call& self) {
              self.await_job(id, {.until = &job::has_ended, .patience = wait},
                             [wait, shown, &self, &place](const job& now) {
                               if (wait.count() == 0)
                                 return finish_with_changes(self, now, place, job_result(now));
                               logs::finish_with_tail(self, job_result(now), now, place, shown);
                             });
            };
            return call_plan{.needs_slot = false, .time_limit = wait, .run = run};
          }};
}

}  // namespace bulkhead
