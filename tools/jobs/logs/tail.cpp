#include "tools/jobs/logs/tail.hpp"

#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/logs/first_error.hpp"
#include "tools/jobs/logs/follow.hpp"
#include "tools/jobs/logs/log_page.hpp"

namespace bulkhead::logs {
namespace {

struct output_end {
  page tail;
  std::optional<first_error> error;  // If the tail does not have it.
};

std::optional<output_end> end_of(const job& owner, const workspace& place) try {
  const bool went_wrong = owner.has_ended() && owner.state != job_state::completed &&
                          owner.state != job_state::cancelled;
  const os::log_reader log{place.state.job(owner.id).path()};
  output_end end{read_tail(log, owner, 0, owner.output_bytes,
                           went_wrong ? long_tail_bytes : short_tail_bytes)};
  if (went_wrong && end.tail.offset > 0)
    end.error = find_first_error(log, owner, first_error_bytes);
  if (end.error && end.error->offset >= end.tail.offset) end.error.reset();
  return end;
} catch (const std::system_error&) {
  return std::nullopt;  // The job's state is the answer, whether its log can be read or not.
}

}  // namespace

void finish_with_tail(call& self, tool_result result, const job& owner, const workspace& place,
                      const shared_bookmarks& shown) {
  if (owner.output_bytes == 0) return finish_with_changes(self, owner, place, std::move(result));
  const auto finish = [result = std::move(result), shown, owner, &self,
                       &place](const std::optional<output_end>& end) {
    auto whole = result;
    if (end && end->error) {
      whole.structured["first_error"] = {{"offset", end->error->offset},
                                         {"text", end->error->text}};
      whole.text += '\n' + text_of(*end->error) + "[...]";
    }
    if (end) {
      add_output(whole, page_result(end->tail));
      shown->advance(end->tail.owner, 0, end->tail.next_offset);
    }
    finish_with_changes(self, owner, place, std::move(whole));
  };
  before_reading(self, owner, [finish, owner, &self, &place] {
    self.offload([owner, &place](const auto&) { return end_of(owner, place); }, finish);
  });
}

json with_tail(json fields) {
  fields.update(output_schema_fields());
  fields["first_error"] =
      schema::object(schema::fields({{"offset", "integer"}, {"text", "string"}}));
  return fields;
}

}  // namespace bulkhead::logs
