#include "tools/jobs/logs/tail.hpp"

#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/logs/follow.hpp"
#include "tools/jobs/logs/log_page.hpp"

namespace bulkhead::logs {
namespace {

std::optional<page> tail_of(const job& owner, const workspace& place) try {
  const bool went_wrong = owner.has_ended() && owner.state != job_state::completed &&
                          owner.state != job_state::cancelled;
  return read_tail(os::log_reader{place.state.job(owner.id).path()}, owner, 0, owner.output_bytes,
                   went_wrong ? long_tail_bytes : short_tail_bytes);
} catch (const std::system_error&) {
  return std::nullopt;  // The job's state is the answer, whether its log can be read or not.
}

}  // namespace

void finish_with_tail(call& self, tool_result result, const job& owner, const workspace& place,
                      const shared_bookmarks& shown) {
  if (owner.output_bytes == 0) return finish_with_changes(self, owner, place, std::move(result));
  const auto finish = [result = std::move(result), shown, owner, &self,
                       &place](const std::optional<page>& tail) {
    auto whole = result;
    if (tail) {
      add_output(whole, page_result(*tail));
      shown->advance(tail->owner, 0, tail->next_offset);
    }
    finish_with_changes(self, owner, place, std::move(whole));
  };
  before_reading(self, owner, [finish, owner, &self, &place] {
    self.offload([owner, &place](const auto&) { return tail_of(owner, place); }, finish);
  });
}

}  // namespace bulkhead::logs
