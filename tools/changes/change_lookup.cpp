#include "tools/changes/change_lookup.hpp"

namespace bulkhead {

std::optional<changes::change_view> change_of(const std::string& id,
                                              const std::vector<std::string>& unrecorded,
                                              const workspace& place) {
  if (!place.changes) return std::nullopt;
  std::optional<changes::change_view> change;
  try {
    if (changes::is_stored(*place.changes, id))
      change = changes::view_of(changes::store{*place.changes}, id);
  } catch (const std::runtime_error&) {
    // The command's result is the answer, whether its change can be read or not.
  }
  for (const auto& path : unrecorded) {
    if (!change) change.emplace();
    change->told.has_gaps = true;
    change->told.not_kept.add(path);
  }
  return change;
}

void add_changes(tool_result& result, const std::optional<changes::change_view>& change,
                 const workspace& place) {
  if (change) add_changes(result, change->head.id, change->told, place);
}

void finish_with_changes(call& self, const job& owner, const workspace& place, tool_result result) {
  if (!place.changes || !owner.is_sandboxed || owner.placement || !owner.started_at)
    return self.finish(std::move(result));
  self.offload([id = changes::change_id_for(owner.id), unrecorded = owner.seen.unrecorded,
                &place](const auto&) { return change_of(id, unrecorded, place); },
               [result = std::move(result), &self, &place](const auto& change) mutable {
                 add_changes(result, change, place);
                 self.finish(std::move(result));
               });
}

}  // namespace bulkhead
