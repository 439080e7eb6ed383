#include <fmt/format.h>

#include <boost/algorithm/string/erase.hpp>
#include <map>

#include "base/utf8.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/changes/file_change.hpp"
#include "tools/files/file_editing.hpp"
#include "tools/files/file_writing.hpp"
#include "tools/files/syntax/syntax.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_edits = 100;
constexpr std::size_t largest_files_at_once = 4;  // All are held, so that they can be put back.
constexpr milliseconds time_to_start_checks{2000};

/// The first name that the call has given this file, which may have hard links.
std::string one_name_for(const os::rooted_path& file,
                         std::map<std::pair<dev_t, ino_t>, std::string>& names) {
  const auto status = file.root.status(file.path);
  if (!status) return file.shown();
  return names.try_emplace({status->st_dev, status->st_ino}, file.shown()).first->second;
}

/// In the order in which each file is first named.
std::vector<file_edits> files_from(const arguments& given, const workspace& place) {
  std::vector<file_edits> all;
  std::map<std::pair<dev_t, ino_t>, std::string> names;
  const auto listed = given.object_list("edits");
  const bool has_several =
      std::ranges::any_of(listed, [](const arguments& each) { return each.has("path"); });
  for (std::size_t number = 1; const auto& each : listed) {
    auto written = each.text("path").value_or("");
    if (written.empty()) written = given.text("path").value_or("");
    if (written.empty())
      throw failure{error_class::invalid_argument,
                    fmt::format("`path` is required, for the call or for edit {}.", number)};
    if (each.text("old")->empty()) {
      throw failure{error_class::invalid_argument,
                    fmt::format("`old` of edit {} is empty. To insert, put the text next to the "
                                "place in both `old` and `new`; to append, use fs_write.",
                                number)};
    }
    const auto path =
        has_several ? one_name_for(place.roots.locate_writable(written), names) : written;
    auto file = std::ranges::find(all, path, &file_edits::path);
    if (file == all.end()) file = all.insert(file, {path});
    file->edits.push_back(
        {*each.text("old"), *each.text("new"), each.flag("all"), listed.size() > 1 ? number : 0});
    ++number;
  }
  return all;
}

std::vector<file_edits> checked_files(const arguments& given, const workspace& place) {
  auto all = files_from(given, place);
  const auto version = given.text("expect_version").value_or("");
  if (all.size() > 1 && !version.empty())
    throw failure{error_class::invalid_argument,
                  "`expect_version` is for a call that edits one file."};
  all.front().version = version;
  return all;
}

/// One call's edits, of one file or of several.
class editing {
 public:
  editing(const arguments& given, const files::allowance& left, const workspace& place,
          changes::recorder* recorder)
      : files_(checked_files(given, place)),
        encoding_(given.text("encoding").value_or("")),
        is_dry_run_(given.flag("dry_run")),
        left_(left),
        place_(place),
        recorder_(recorder) {}

  tool_result run() {
    if (files_.size() > 1) rehearse();
    std::vector<edited_file> done;
    try {
      for (const auto& each : files_)
        done.push_back(edit_file(
            each, {encoding_, left_.limits().bytes / files_.size(), is_dry_run_, recorder_}, left_,
            place_));
    } catch (...) {
      take_back(done);
      throw;
    }
    auto result = done.size() == 1 ? done.front().result : joined(done);
    const auto began = steady_clock::now();
    for (const auto& each : done) {
      if (elapsed_since(began) > time_to_start_checks) break;
      syntax::add_warning(result, syntax::breakage(each.path(), each.old_text, each.new_text,
                                                   place_, left_.stop()));
    }
    return result;
  }

 private:
  /// Finds every miss before anything is written, and holds each file to the version that it had.
  void rehearse() {
    std::vector<failure> misses;
    std::size_t bytes = 0;
    for (auto& each : files_) {
      try {
        const auto tried =
            edit_file(each, {.encoding = encoding_, .is_dry_run = true}, left_, place_);
        each.version = tried.result.structured["version"].get<std::string>();
        bytes += std::max(tried.old_bytes.size(), tried.new_bytes.size());
      } catch (const failure& missed) {
        misses.push_back({missed.kind, "In " + in_quotes(each.path) + ": " + missed.message});
      } catch (const std::system_error& error) {
        misses.push_back(file_failure(error, left_, place_));
      }
      if (const auto most = largest_files_at_once * place_.settings.files.max_edit_bytes;
          bytes > most)
        throw failure{
            error_class::invalid_argument,
            fmt::format("Nothing was written: one call edits at most {} bytes of files.", most)};
    }
    if (misses.empty()) return;
    std::string message = "No file was changed.";
    for (const auto& each : misses)
      message += '\n' + boost::erase_first_copy(each.message, "Nothing was written: ");
    throw failure{misses.front().kind, std::move(message)};
  }

  /// A later file has failed, as on a full disk. The call may have been cancelled meanwhile.
  void take_back(const std::vector<edited_file>& done) const {
    const files::allowance unhurried{left_.limits(), {}};
    std::vector<std::string> left_edited;
    for (const auto& each : done) {
      try {
        if (!is_dry_run_ && each.new_bytes != each.old_bytes)
          each.take_back(recorder_, unhurried, place_);
      } catch (const std::exception&) {
        left_edited.push_back(in_quotes(each.path()));
      }
    }
    if (left_edited.empty()) return;
    throw failure{
        error_class::io_failed,
        fmt::format(
            "{} could not be edited, and {} could not be put back. fs_changes shows what stands.",
            in_quotes(files_[done.size()].path), fmt::join(left_edited, ", "))};
  }

  static tool_result joined(const std::vector<edited_file>& done) {
    tool_result all;
    std::size_t replacements = 0;
    for (const auto& each : done) {
      all.text += (all.text.empty() || all.text.ends_with('\n') ? "" : "\n") + each.result.text;
      auto& fields = all.structured["files"].emplace_back(each.result.structured);
      replacements += fields["replacements"].get<std::size_t>();
      for (const auto& note : member(fields, "notes")) all.structured["notes"].push_back(note);
      fields.erase("notes");
    }
    all.structured["replacements"] = replacements;
    return all;
  }

  std::vector<file_edits> files_;
  const std::string encoding_;
  const bool is_dry_run_;
  const files::allowance& left_;
  const workspace& place_;
  changes::recorder* recorder_;
};

tool_result run(const arguments& given, const files::allowance& left, const workspace& place,
                changes::recorder* recorder) {
  return editing{given, left, place, recorder}.run();
}

}  // namespace

tool fs_edit(const workspace& place) {
  auto fields = written_schema_fields();
  fields.update(schema::fields({{"diff", "string"},
                                {"replacements", "integer"},
                                {"truncated", "boolean"},
                                {"dry_run", "boolean"}}));
  fields["files"] = schema::list_of(schema::object(fields));
  return {.name = "fs_edit",
          .title = "Edit a file",
          .description =
              "Replace exact text in one or more files, and get the diff. The edits apply in "
              "order, and all "
              "land or none. Line endings and every other byte are kept.",
          .hints = {.destructive = true},
          .parameters = {path_parameter({}, false),
                         {.name = "edits",
                          .kind = value_kind::object_list,
                          .required = true,
                          .max_items = max_edits,
                          .fields = {{"old", value_kind::text,
                                      "Must occur exactly once, unless all.", true},
                                     {"new", value_kind::text, "", true},
                                     {"all", value_kind::flag, "Replace every occurrence."},
                                     path_parameter("If it is for another file.", false)}},
                         {"dry_run", value_kind::flag, "Only show the diff."},
                         encoding_parameter("As in fs_read."),
                         expect_version_parameter()},
          .result_fields = syntax::with_warnings(with_changes(fields)),
          .plan = plan_file_work(place, recorded("fs_edit", run))};
}

}  // namespace bulkhead
