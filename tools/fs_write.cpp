#include "messages/utf8.hpp"
#include "tools/file_request.hpp"
#include "tools/file_view.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

tool_result run(const arguments& given, const files::allowance& left, const workspace& place) {
  const auto written = *given.text("path");
  if (written.ends_with('/')) {
    throw failure{error_class::invalid_argument,
                  "`path` ends in a slash, so it names a folder. fs_mkdir makes one."};
  }
  const auto file = place.roots.locate_writable(written);
  const auto mode = given.text("mode").value_or("overwrite");
  require_version(given, file, file.root.status(file.path));  // Before any folder is made.

  const os::file_update update{file, os::file_update::parents::create, left.patience()};
  require_version(given, file, update.before());
  if (mode == "create" && update.before()) {
    throw failure{
        error_class::conflict,
        fmt::format("Nothing was written: {} exists. Use mode \"overwrite\" to replace it.",
                    in_quotes(file.shown()))};
  }
  const auto text = *given.text("text");
  if (!update.before()) return written_result(file, update, update.replace(text), "Created");
  if (mode == "append") return written_result(file, update, update.append(text), "Appended to");
  return written_result(file, update, update.replace(text), "Overwrote");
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
                         expect_version_parameter()},
          .result_fields = written_schema_fields(),
          .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
