#include <fmt/core.h>

#include "base/utf8.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/changes/file_change.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/file_writing.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

tool_result run(const arguments& given, const files::allowance& left, const workspace& place,
                changes::recorder* recorder) {
  const auto written = *given.text("path");
  if (written.ends_with('/')) {
    throw failure{error_class::invalid_argument,
                  "`path` ends in a slash, so it names a folder. fs_mkdir makes one."};
  }
  const auto file = os::recorded_by(recorder, place.roots.locate_writable(written));
  const auto mode = given.text("mode").value_or("overwrite");
  const auto update = begin_update(file, os::parents::create, left, place);
  require_version(given, file, update.before());
  if (mode == "create" && update.before()) {
    throw failure{
        error_class::conflict,
        fmt::format("Nothing was written: {} exists. Use mode \"overwrite\" to replace it.",
                    in_quotes(file.shown()))};
  }
  return write_text(file, update,
                    {.text = *given.text("text"),
                     .encoding = given.text("encoding").value_or(""),
                     .appends = mode == "append",
                     .is_revision = !given.text("expect_version").value_or("").empty()},
                    place);
}

}  // namespace

tool fs_write(const workspace& place) {
  return {.name = "fs_write",
          .title = "Write a file",
          .description =
              "Write a whole file atomically, or append to one. Creates missing folders. To change "
              "a part, use fs_edit.",
          .hints = {.destructive = true},
          .parameters = {path_parameter(),
                         {.name = "text", .kind = value_kind::text, .required = true},
                         {.name = "mode",
                          .kind = value_kind::text,
                          .description = "Default overwrite. create fails if the file exists.",
                          .choices = {"overwrite", "create", "append"}},
                         encoding_parameter("As in fs_read."),
                         expect_version_parameter()},
          .result_fields = with_changes(written_schema_fields()),
          .plan = plan_file_work(place, recorded("fs_write", run))};
}

}  // namespace bulkhead
