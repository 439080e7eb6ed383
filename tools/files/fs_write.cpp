#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>
#include <climits>

#include "base/utf8.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/changes/file_change.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/file_writing.hpp"
#include "tools/files/syntax/syntax.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

/// Whoever may read it may run it.
void make_executable(const os::rooted_path& file) {
  const auto watch = os::about_to(changes::intent::mark, file.root, file.path);
  const auto entry = os::open_regular(file);
  const auto mode = entry.status.st_mode & ALLPERMS;
  os::checked(::fchmod(entry.handle.get(), mode | S_IXUSR | (mode & (S_IRGRP | S_IROTH)) >> 2),
              file.shown());
}

/// Empty unless its syntax is checked.
std::optional<std::string> checked_text(const os::rooted_path& file, const arguments& given) try {
  const files::stored_text stored{file, given.text("encoding").value_or(""),
                                  syntax::max_checked_bytes};
  const auto start = os::read_at(os::open_regular(file).handle.get(), 0, PATH_MAX);
  if (!syntax::is_checked(file.path, start) || stored.is_binary()) return std::nullopt;
  return stored.text_of(stored.bytes());
} catch (const std::exception&) {
  return std::nullopt;  // It is too large, or cannot be read. That does not stop a write.
}

struct written {
  tool_result result;
  std::optional<std::string> before;
  std::optional<std::string> after;
};

written write(const arguments& given, const files::allowance& left, const workspace& place,
              changes::recorder* recorder) {
  const auto path = *given.text("path");
  if (path.ends_with('/')) {
    throw failure{error_class::invalid_argument,
                  "`path` ends in a slash, so it names a folder. fs_mkdir makes one."};
  }
  const auto file = os::recorded_by(recorder, place.roots.locate_writable(path));
  require_room(place, given.text("text")->size());
  const auto mode = given.text("mode").value_or("overwrite");
  const auto update = begin_update(file, os::parents::create, left, place);
  const auto& old = update.before();
  require_version(given.text("expect_version"), file, old);
  if (mode == "create" && old) {
    throw failure{
        error_class::conflict,
        fmt::format("Nothing was written: {} exists. Use mode \"overwrite\" to replace it.",
                    in_quotes(file.shown()))};
  }
  written done;
  if (old) done.before = checked_text(file, given);
  done.result = write_text(file, update,
                           {.text = *given.text("text"),
                            .encoding = given.text("encoding").value_or(""),
                            .appends = mode == "append",
                            .is_revision = !given.text("expect_version").value_or("").empty()},
                           place);
  auto& result = done.result;
  if (given.flag("executable")) {
    make_executable(file);
    const auto version = os::version_of(file.status());
    boost::replace_last(result.text, result.structured["version"].get<std::string>(), version);
    result.structured["version"] = version;
  }
  if (old && mode != "append") {
    result.structured.update({{"replaced", true}, {"replaced_size", old->st_size}});
    result.text += fmt::format("; replaced {} bytes", old->st_size);
  }
  if (done.before) done.after = checked_text(file, given);
  return done;
}

tool_result run(const arguments& given, const files::allowance& left, const workspace& place,
                changes::recorder* recorder) {
  auto [result, before, after] = write(given, left, place, recorder);
  if (before && after)
    syntax::add_warning(
        result, syntax::breakage(result.structured["path"], *before, *after, place, left.stop()));
  return std::move(result);
}

}  // namespace

tool fs_write(const workspace& place) {
  auto fields = written_schema_fields();
  fields.update(schema::fields({{"replaced", "boolean"}, {"replaced_size", "integer"}}));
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
                         {"executable", value_kind::flag, "Also chmod +x."},
                         encoding_parameter("As in fs_read."),
                         expect_version_parameter()},
          .result_fields = syntax::with_warnings(with_changes(fields)),
          .plan = plan_file_work(place, recorded("fs_write", run))};
}

}  // namespace bulkhead
