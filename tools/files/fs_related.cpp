#include "base/names.hpp"
#include "base/utf8.hpp"
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/files/search/references.hpp"
#include "tools/files/search/related.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

tool_result run(const arguments& given, files::allowance& left, const workspace& place) {
  const auto subject = place.roots.locate(*given.text("path"));
  const auto top = place.roots.locate(os::shown_name(subject.root.for_commands("")));
  const auto options = walk_options_from(given, place);
  const paging pages{"fs_related", subject.shown(), options.include_ignored};

  const auto from = pages.resumed_from(given, files::related_cursor_numbers);
  const auto page = files::find_related(subject, top, options, from, left);
  tool_result result{.structured = {{"items", json::array()}}};
  for (const auto& item : page.items) {
    result.text += text_of(item);
    result.structured["items"].push_back({{"path", item.path}, {"reason", item.reason}});
  }
  if (page.items.empty())
    result.text = from || page.cut ? "No related files in this part." : "No related files.";
  if (page.items.empty() && files::language_of(subject.path) == files::language::none) {
    result.add_note(
        "References are not read in this kind of file. fs_search finds where it is named.");
  }
  if (const auto& cut = page.read_in_part; !cut.empty()) {
    result.add_note(
        fmt::format("Only the first {} MiB of {}{} was read. fs_search reads all.",
                    files::max_related_bytes >> 20, in_quotes(*cut.begin()),
                    cut.size() > 1 ? fmt::format(" and of {} more", cut.size() - 1) : ""));
  }
  report_skipped(result, page.skipped, top.root);
  pages.report(result, page.cut);
  return result;
}

}  // namespace

tool fs_related(const workspace& place) {
  const auto item = schema::fields({{"path", "string"}, {"reason", "string"}});
  return {
      .name = "fs_related",
      .title = "Find related files",
      .description =
          "What a file refers to and what refers to it, closest first: its header, source or test; "
          "C and C++ includes; "
          "Python, JavaScript and TypeScript imports; Markdown links, wikilinks and shared tags.",
      .hints = reads_files,
      .parameters = with_walk_parameters({path_parameter()}, place),
      .result_fields = paging::schema_with(
          {{"items", schema::list_of(schema::object(item))}, {"skipped", skipped_schema()}}),
      .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
