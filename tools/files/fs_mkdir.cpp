#include "base/utf8.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/changes/file_change.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/files/file_writing.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

tool_result run(const arguments& given, const files::allowance& /*left*/, const workspace& place,
                changes::recorder* recorder) {
  const auto folder = os::recorded_by(
      recorder, place.roots.locate_writable(*given.text("path"), os::entry_kind::folder));
  if (const auto status = folder.root.status(folder.path); status && !S_ISDIR(status->st_mode)) {
    throw failure{error_class::conflict,
                  in_quotes(folder.shown()) + " exists, and is not a folder."};
  }
  require_room(place, 0);
  os::working_folder{folder.root, folder.path, os::parents::create}.keep();
  return entry_result(folder);
}

}  // namespace

tool fs_mkdir(const workspace& place) {
  return {.name = "fs_mkdir",
          .title = "Make a folder",
          .description = "Make a folder and any missing above it. One that exists is no error.",
          .hints = {.idempotent = true},
          .parameters = {path_parameter()},
          .result_fields = with_changes(entry_schema_fields()),
          .plan = plan_file_work(place, recorded("fs_mkdir", run))};
}

}  // namespace bulkhead
