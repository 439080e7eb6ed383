#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

tool_result present(const job& now) {
  auto result = job_result(now);
  if (!now.is_settled()) result.error = not_gone_yet(now);
  return result;
}

}  // namespace

tool job_cancel(const workspace& place) {
  return {.name = "job_cancel",
          .title = "Cancel a job",
          .description =
              "End a job and every process it started (TERM, then KILL after 2 s). Returns once "
              "they are gone. Its output stays readable.",
          .hints = {.destructive = true, .idempotent = true},
          .parameters = {job_id_parameter()},
          .result_fields = with_changes(job_schema_fields(place)),
          .plan = [&place](const arguments& given) {
            const auto run = [id = *given.text("job_id"), &place](call& self) {
              self.await_job(id, cancelling(), [&self, &place](const job& now) {
                finish_with_changes(self, now, place, present(now));
              });
            };
            return call_plan{.needs_slot = false, .time_limit = cancelling().patience, .run = run};
          }};
}

}  // namespace bulkhead
