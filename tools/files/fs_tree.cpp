#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/files/walk/tree.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t default_depth = 3;
constexpr std::size_t max_depth = 64;

json fields_of(const files::tree_entry& listed) {
  json fields{{"path", listed.path}, {"type", name_of(listed.type)}};
  set_if_present(fields, "size", listed.size);
  if (listed.skipped) fields["skipped"] = name_of(*listed.skipped);
  return fields;
}

tool_result run(const arguments& given, files::allowance& left, const workspace& place) {
  const auto start = place.roots.locate(given.text("path").value_or(""));
  auto options = walk_options_from(given, place);
  options.max_depth = given.size("depth", default_depth, max_depth);
  const paging pages{"fs_tree", start.shown(), options.max_depth, options.include_ignored};

  const auto from = pages.resumed_from(given, files::tree_cursor_numbers);
  const auto page = files::list_tree(start, options, from, left);
  tool_result result{.structured = {{"entries", json::array()}}};
  for (const auto& listed : page.entries) {
    result.text += text_of(listed);
    result.structured["entries"].push_back(fields_of(listed));
  }
  if (page.entries.empty())
    result.text = from || page.cut ? "No entries in this part." : "No entries.";
  report_skipped(result, page.skipped, start.root);
  pages.report(
      result, page.cut,
      {.other_way = "A folder with nothing listed may not be empty: `path` opens one folder."});
  return result;
}

}  // namespace

tool fs_tree(const workspace& place) {
  const auto entry = schema::fields(
      {{"path", "string"}, {"type", "string"}, {"size", "integer"}, {"skipped", "string"}});
  return {
      .name = "fs_tree",
      .title = "List a folder",
      .description =
          "List a folder, shallow levels first, with each file's size in bytes. Gitignored and "
          "heavy folders are named, not entered.",
      .hints = reads_files,
      .parameters = with_walk_parameters(
          {path_parameter("Default: the root.", false),
           {.name = "depth",
            .kind = value_kind::integer,
            .description = fmt::format("Levels. Default {}, at most {}.", default_depth, max_depth),
            .minimum = 1}},
          place),
      .result_fields = paging::schema_with(
          {{"entries", schema::list_of(schema::object(entry))}, {"skipped", skipped_schema()}}),
      .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
