#include "tools/changes/file_change.hpp"

#include "tools/changes/change_lookup.hpp"

namespace bulkhead {

std::function<call_plan(const arguments&)> plan_file_change(const workspace& place,
                                                            std::string name,
                                                            file_change_work work) {
  return plan_file_work(place,
                        [name = std::move(name), work = std::move(work)](
                            const arguments& given, files::allowance& left, const workspace& own) {
                          if (!own.changes) return work(given, left, own, nullptr);
                          const changes::store kept{*own.changes};
                          const auto id = changes::new_change_id();
                          changes::recorder recorder{kept, {id, name}};
                          auto result = work(given, left, own, &recorder);
                          recorder.finish();
                          add_changes(result, change_of(id, recorder.unrecorded(), own), own);
                          return result;
                        });
}

}  // namespace bulkhead
