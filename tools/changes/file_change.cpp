#include "tools/changes/file_change.hpp"

#include "changes/undo/rollback.hpp"
#include "tools/changes/change_lookup.hpp"

namespace bulkhead {

file_work<tool_result> recorded(std::string name, file_change_work work) {
  return [name = std::move(name), work = std::move(work)](
             const arguments& given, files::allowance& left, const workspace& own) {
    if (!own.changes) return work(given, left, own, nullptr);
    const changes::store kept{*own.changes};
    const auto turn = changes::hold_off_undos(kept, [&] { return left.patience().has_run_out(); });
    const auto id = changes::new_change_id();
    changes::recorder recorder{kept, {id, name}, own.secrets};
    auto result = work(given, left, own, &recorder);
    recorder.finish();
    add_changes(result, change_of(id, recorder.unrecorded(), own), own);
    return result;
  };
}

}  // namespace bulkhead
