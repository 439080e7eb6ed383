#include "messages/utf8.hpp"
#include "tools/file_request.hpp"
#include "tools/file_view.hpp"
#include "tools/files/diff.hpp"
#include "tools/files/lines.hpp"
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

std::string text_to_edit(const os::rooted_path& path, std::size_t limit) {
  const auto file = os::open_regular(path);
  if (file.size() > limit) {
    throw failure{
        error_class::invalid_argument,
        fmt::format("{} is {} bytes, above the limit of {} for an edit (files.max_edit_bytes).",
                    in_quotes(path.shown()), file.size(), limit)};
  }
  auto text = os::read_at(file.handle.get(), 0, file.size());
  if (!files::is_binary(text)) return text;
  throw failure{
      error_class::invalid_argument,
      in_quotes(path.shown()) +
          " is a binary file, or in an encoding such as UTF-16 that fs_edit does not write."};
}

bool mixes_encodings(std::string_view before, const std::vector<files::edit>& edits) {
  const auto is_past_ascii = [](unsigned char byte) { return byte >= 0x80; };
  const auto needs_utf8 = [&](const files::edit& each) {
    return std::ranges::any_of(each.new_text, is_past_ascii);
  };
  return std::ranges::any_of(edits, needs_utf8) && !is_utf8(before);
}

tool_result run(const arguments& given, const files::allowance& left, const workspace& place) {
  const auto edits = edits_from(given);
  const auto file = place.roots.locate_writable(*given.text("path"));
  const os::file_update update{file, os::file_update::parents::must_exist, left.patience()};
  require_version(given, file, update.before());

  const auto limit = place.settings.files.max_edit_bytes;
  const auto before = text_to_edit(file, limit);
  const auto after = files::apply_edits(before, edits, limit, left.patience());
  const auto diff = files::diff_of(before, after, left.limits().bytes);
  const bool is_dry_run = given.flag("dry_run");
  auto result =
      is_dry_run || after.bytes == before
          ? written_result(file, update, file.status(),
                           is_dry_run ? "Dry run; did not change" : "The edits change nothing in")
          : written_result(file, update, update.replace(after.bytes), "Edited");
  result.text += fmt::format(
      "\n{}{}", diff.text,
      diff.truncated
          ? fmt::format("[the diff is cut; it has {} replacements in all]", after.replacements)
          : "");
  if (mixes_encodings(before, edits)) {
    result.text += "[the new text is UTF-8, but other bytes in this file are not]";
    result.structured["mixed_encodings"] = true;
  }
  result.structured.update(
      {{"diff", diff.text}, {"replacements", after.replacements}, {"truncated", diff.truncated}});
  if (is_dry_run) result.structured["dry_run"] = true;
  return result;
}

}  // namespace

tool fs_edit(const workspace& place) {
  auto fields = written_schema_fields();
  fields.update(schema::fields({{"diff", "string"},
                                {"replacements", "integer"},
                                {"truncated", "boolean"},
                                {"mixed_encodings", "boolean"},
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
                         expect_version_parameter()},
          .result_fields = std::move(fields),
          .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
