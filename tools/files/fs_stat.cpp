
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

tool_result run(const arguments& given, const files::allowance& /*left*/, const workspace& place) {
  const auto written = *given.text("path");
  const auto target = place.roots.locate(written);  // Refuses a link that leads out.
  // Another spelling of a root is a link too, but lies outside.
  if (target.path.empty()) return entry_result(target);
  return entry_result(place.roots.locate(written, os::last_link::keep));
}

}  // namespace

tool fs_stat(const workspace& place) {
  return {.name = "fs_stat",
          .title = "Describe a path",
          .description = "The type, size, mode, time and version of a file, folder or link.",
          .hints = reads_files,
          .parameters = {path_parameter()},
          .result_fields = entry_schema_fields(),
          .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
