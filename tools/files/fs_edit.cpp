#include <fmt/core.h>

#include "base/utf8.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/changes/file_change.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/file_writing.hpp"
#include "tools/files/text/diff.hpp"
#include "tools/files/text/redacted_text.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_edits = 100;

std::vector<files::edit> edits_from(const arguments& given) {
  std::vector<files::edit> edits;
  for (const auto& each : given.object_list("edits")) {
    edits.push_back({*each.text("old"), *each.text("new"), each.flag("all")});
    if (!edits.back().old_text.empty()) continue;
    throw failure{error_class::invalid_argument,
                  fmt::format("`old` of edit {} is empty. To insert, put the text next to the "
                              "place in both `old` and `new`; to append, use fs_write.",
                              edits.size())};
  }
  return edits;
}

std::string bytes_to_edit(const os::rooted_path& file, const files::stored_text& stored) {
  if (!stored.is_binary()) return stored.bytes();
  throw failure{error_class::invalid_argument,
                in_quotes(file.shown()) +
                    " is a binary file. If it is text, as in utf-16le, give its `encoding`."};
}

/// Adds to a miss what the text that was searched cannot tell.
files::edited_text edited(const files::redacted_text& before, const std::vector<files::edit>& edits,
                          const files::allowance& left, const workspace& place) try {
  return files::apply_edits(before.text(), edits, place.settings.files.max_edit_bytes,
                            left.patience());
} catch (const failure& failed) {
  auto message = place.secrets.apply(failed.message);
  const auto is_past_ascii = [](const files::edit& each) {
    return !files::is_ascii(each.old_text);
  };
  if (failed.kind == error_class::not_found && std::ranges::any_of(edits, is_past_ascii) &&
      !is_utf8(before.text())) {
    message += "\nThe file is not UTF-8. Give its `encoding`, such as latin1 or shift_jis.";
  }
  throw failure{failed.kind, std::move(message)};
}

tool_result run(const arguments& given, const files::allowance& left, const workspace& place,
                changes::recorder* recorder) {
  const auto edits = edits_from(given);
  const auto file = os::recorded_by(recorder, place.roots.locate_writable(*given.text("path")));
  const auto update = begin_update(file, os::parents::must_exist, left, place);
  require_version(given, file, update.before());
  file.status();  // Throws if there is no such file.

  const files::stored_text stored{file, given.text("encoding").value_or(""),
                                  place.settings.files.max_edit_bytes};
  const auto old_bytes = bytes_to_edit(file, stored);
  std::string added;
  for (const auto& each : edits) added += each.new_text;
  stored.require_fit(added);

  // The edits apply to the text as it reads, so that neither a match nor a miss tells of a secret.
  const files::redacted_text before{stored.text_of(old_bytes), place.secrets, edits};
  const auto after = edited(before, edits, left, place);
  stored.require_whole_characters(before.text(), after.kept);
  auto whole = before.restore(after.bytes, after.kept);
  const auto bytes = stored.bytes_of(std::move(whole.text));
  auto diff = files::diff_of(before.text(), after, left.limits().bytes);
  diff.text = place.secrets.apply(diff.text);

  const bool is_dry_run = given.flag("dry_run");
  const bool writes = !is_dry_run && bytes != old_bytes;
  auto result = written_result(file, writes ? update.revise(old_bytes, bytes) : file.status(),
                               stored.encoding(),
                               writes       ? "Edited"
                               : is_dry_run ? "Dry run; did not change"
                                            : "The edits change nothing in");
  result.text += fmt::format(", {} replacement{}\n{}", after.replacements,
                             after.replacements == 1 ? "" : "s", diff.text);
  result.structured.update(
      {{"diff", diff.text}, {"replacements", after.replacements}, {"truncated", diff.truncated}});
  if (is_dry_run) result.structured["dry_run"] = true;
  if (diff.truncated) result.add_note("the diff is cut");
  if (whole.has_bare_marker) note_bare_marker(result);
  return result;
}

}  // namespace

tool fs_edit(const workspace& place) {
  auto fields = written_schema_fields();
  fields.update(schema::fields({{"diff", "string"},
                                {"replacements", "integer"},
                                {"truncated", "boolean"},
                                {"dry_run", "boolean"}}));
  return {.name = "fs_edit",
          .title = "Edit a file",
          .description =
              "Replace exact text in a file, and get the diff. The edits apply in order, and all "
              "land or none. Line endings and every other byte are kept.",
          .hints = {.destructive = true},
          .parameters = {path_parameter(),
                         {.name = "edits",
                          .kind = value_kind::object_list,
                          .required = true,
                          .max_items = max_edits,
                          .fields = {{"old", value_kind::text,
                                      "Must occur exactly once, unless all.", true},
                                     {"new", value_kind::text, "", true},
                                     {"all", value_kind::flag, "Replace every occurrence."}}},
                         {"dry_run", value_kind::flag, "Only show the diff."},
                         encoding_parameter("As in fs_read."),
                         expect_version_parameter()},
          .result_fields = with_changes(fields),
          .plan = plan_file_work(place, recorded("fs_edit", run))};
}

}  // namespace bulkhead
