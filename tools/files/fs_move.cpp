#include "base/utf8.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/changes/file_change.hpp"
#include "tools/files/disk/move.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

tool_result run(const arguments& given, const files::allowance& left, const workspace& place,
                changes::recorder* recorder) {
  const auto written_to = *given.text("to");
  auto [from, to] = place.roots.locate_move(*given.text("path"), written_to);
  to.root.recorder = recorder;
  const bool is_folder = S_ISDIR(from.status().st_mode);
  if (written_to.ends_with('/') && !is_folder) {
    throw failure{error_class::invalid_argument,
                  "`to` ends in a slash, but it is the whole new path. Add the file's name."};
  }
  if (to.root.status(to.path)) {
    throw failure{error_class::conflict,
                  fmt::format("Nothing was moved: {} exists. `to` is the whole new "
                              "path, and is never overwritten.",
                              in_quotes(written_to))};
  }
  for (const auto* end : {&from, &to}) {
    if (!place.roots.is_pinned(*end)) continue;
    throw failure{
        error_class::denied,
        in_quotes(end->shown()) + " is a root, or holds a root or the server's own files."};
  }
  if (os::is_within(to.root.absolute(to.path), from.root.absolute(from.path))) {
    throw failure{error_class::invalid_argument, "`to` is inside what is to be moved."};
  }
  os::move_entry(from, to, left.patience());
  auto result = entry_result(to);
  result.text = fmt::format("Moved {} to {}", printable(from.shown()), result.text);
  return result;
}

}  // namespace

tool fs_move(const workspace& place) {
  return {.name = "fs_move",
          .title = "Move or rename",
          .description =
              "Move or rename a file, folder or link. Never overwrites. Creates missing folders.",
          .hints = {.destructive = true},
          .parameters = {path_parameter(), path_parameter("The whole new path.", true, "to")},
          .result_fields = with_changes(entry_schema_fields()),
          .plan = plan_file_work(place, recorded("fs_move", run))};
}

}  // namespace bulkhead
