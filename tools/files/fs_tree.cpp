#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/files/walk/overview.hpp"
#include "tools/files/walk/tree.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t default_depth = 3;
constexpr std::size_t max_depth = 64;
constexpr std::size_t overview_bytes = 2400;
constexpr std::size_t overview_entries = 300'000;

json fields_of(const files::tree_entry& listed) {
  json fields{{"path", listed.path}, {"type", name_of(listed.type)}};
  set_if_present(fields, "size", listed.size);
  if (listed.more_files > 0) fields["more_files"] = listed.more_files;
  if (listed.skipped) fields["skipped"] = name_of(*listed.skipped);
  return fields;
}

/// Empty for a call that asks for a listing, and for a tree that is too large to count.
std::optional<files::tree_page> overview_for(const arguments& given, const os::rooted_path& start,
                                             const files::allowance& left, const workspace& place) {
  const auto is_given = [&](const char* name) { return given.has(name); };
  if (std::ranges::any_of(std::array{"depth", "max_results", "max_bytes", "max_scanned"},
                          is_given) ||
      !given.text("cursor").value_or("").empty() || !S_ISDIR(start.status().st_mode))
    return std::nullopt;
  auto limits = left.limits();
  limits.scanned = std::min(limits.scanned, overview_entries);
  limits.time /= 2;
  files::allowance half{limits, left.stop()};
  auto page = files::overview_of(start, walk_options_from(given, place),
                                 std::min(overview_bytes, limits.bytes), half);
  return page.is_partly_counted ? std::nullopt : std::optional{std::move(page)};
}

tool_result run(const arguments& given, files::allowance& left, const workspace& place) {
  const auto start = place.roots.locate(given.text("path").value_or(""));
  auto options = walk_options_from(given, place);
  options.max_depth = given.size("depth", default_depth, max_depth);
  const paging pages{"fs_tree", start.shown(), options.max_depth, options.include_ignored};

  const auto from = pages.resumed_from(given, files::tree_cursor_numbers);
  auto overview = overview_for(given, start, left, place);
  const auto page = overview ? std::move(*overview) : files::list_tree(start, options, from, left);
  tool_result result{.structured = {{"entries", json::array()}}};
  for (const auto& listed : page.entries) {
    result.text += text_of(listed);
    result.structured["entries"].push_back(fields_of(listed));
  }
  if (page.entries.empty())
    result.text = from || page.cut ? "No entries in this part." : "No entries.";
  if (std::ranges::any_of(page.entries, &files::tree_entry::more_files))
    result.add_note("`path` opens a folder, and `depth` lists all");
  report_skipped(result, page.skipped, start.root);
  pages.report(
      result, page.cut,
      {.other_way = "A folder with nothing listed may not be empty: `path` opens one folder."});
  return result;
}

}  // namespace

tool fs_tree(const workspace& place) {
  const auto entry = schema::fields({{"path", "string"},
                                     {"type", "string"},
                                     {"size", "integer"},
                                     {"more_files", "integer"},
                                     {"skipped", "string"}});
  return {
      .name = "fs_tree",
      .title = "List a folder",
      .description =
          "Show a folder's shape in about 2 KB, with files' sizes. Gitignored and heavy folders "
          "are named, not entered.",
      .hints = reads_files,
      .parameters = with_walk_parameters({path_parameter("Default: the root.", false),
                                          {.name = "depth",
                                           .kind = value_kind::integer,
                                           .description = "List every entry down to this level.",
                                           .minimum = 1}},
                                         place),
      .result_fields = paging::schema_with(
          {{"entries", schema::list_of(schema::object(entry))}, {"skipped", skipped_schema()}}),
      .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
