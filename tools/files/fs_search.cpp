#include <climits>

#include "base/lines.hpp"
#include "base/names.hpp"
#include "base/utf8.hpp"
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/files/search/pattern_advice.hpp"
#include "tools/files/search/search.hpp"
#include "tools/files/search_query.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_list_items = 32;
constexpr std::size_t max_glob_bytes = 1024;

json fields_of(const files::search_hit& hit) {
  json fields{{"path", hit.path}};
  if (hit.count > 0) fields["count"] = hit.count;
  if (hit.found.line == 0) return fields;
  fields["line"] = hit.found.line;
  fields["text"] = hit.found.text;
  if (!hit.found.before.empty()) fields["before"] = hit.found.before;
  if (!hit.found.after.empty()) fields["after"] = hit.found.after;
  return fields;
}

/// Whether no line lies between the two, with their context.
bool adjoins(const files::search_hit& first, const files::search_hit& second) {
  return first.path == second.path && first.found.line + files::count_line_ends(first.found.text) +
                                              first.found.after.size() + 1 ==
                                          second.found.line - second.found.before.size();
}

/// For the questions whose empty answer would mislead.
void explain_no_matches(tool_result& result, const arguments& given, const files::search_page& page,
                        bool is_whole_with_glob) {
  if (is_whole_with_glob && !page.glob_took_a_file) {
    result.add_note(
        "No file fits `glob`. Write it from the root or from `path`, with choices as *.{c,h} and "
        "a folder as src/**.");
  } else if (const auto advice =
                 files::likely_mistake_in(given.text("pattern").value_or(""), given.flag("literal"),
                                          given.flag("multiline"));
             !advice.empty()) {
    result.add_note(advice);
  }
  if (page.near_miss) result.add_note("Some text looks the same. " + *page.near_miss);
  const auto& skipped = result.structured.value("skipped", json::object());
  if (skipped.contains("ignored") || skipped.contains("heavy"))
    result.add_note("include_ignored also searches what is ignored or heavy.");
}

void report_doubts(tool_result& result, const files::search_page& page) {
  if (page.other_encoding) {
    result.add_note(fmt::format(
        "In a file that is not UTF-8, such as {}, only ASCII can match. fs_read takes `encoding`.",
        in_quotes(*page.other_encoding)));
  }
  if (page.cr_line_ends) {
    result.add_note(fmt::format(
        R"(A CR alone, as in {}, does not end a line. There, write ^ as (^|\r) and $ as (\r|$).)",
        in_quotes(*page.cr_line_ends)));
  }
  if (page.too_large)
    result.add_note("With `multiline`, a file as large as " + in_quotes(*page.too_large) +
                    " is not searched. The limit is 4 MiB, and less for a long pattern.");
  if (page.split_line) {
    result.add_note(fmt::format(
        "A line as long as {} is searched in parts, so a * or + that spans thousands of "
        "characters can be missed. Search for one end of it.",
        in_quotes(*page.split_line)));
  }
}

void report_total(tool_result& result, const search_query::total& sum, bool counts_lines) {
  result.structured.update({{"total", sum.matches}, {"total_files", sum.files}});
  if (!sum.is_whole) result.structured["total_is_partial"] = true;
  result.text += fmt::format(
      "{}[{}{}{} file{} in all]", result.text.ends_with('\n') ? "" : "\n",
      sum.is_whole ? "" : "at least ",
      counts_lines ? fmt::format("{} match{} in ", sum.matches, sum.matches == 1 ? "" : "es") : "",
      sum.files, sum.files == 1 ? "" : "s");
}

tool_result run(const arguments& given, files::allowance& left, const workspace& place) {
  const search_query query{given, place};
  const auto from = query.pages().resumed_from(given, search_query::cursor_numbers);
  const auto page = query.find(from, left);
  tool_result result{.structured = {{"matches", json::array()}}};
  const files::search_hit* previous = nullptr;
  for (const auto& hit : page.hits) {
    if (query.has_context() && previous != nullptr && !adjoins(*previous, hit))
      result.text += "--\n";
    previous = &hit;
    result.text += text_of(hit);
    result.structured["matches"].push_back(fields_of(hit));
  }
  const bool is_whole_answer = !from && !page.cut;
  if (page.hits.empty()) result.text = is_whole_answer ? "No matches." : "No matches in this part.";
  const bool is_full = page.cut && (page.cut->hit == files::budget_kind::results ||
                                    page.cut->hit == files::budget_kind::bytes);
  const bool counts_lines = query.gives_lines() || query.only_counts();
  if (!from && is_full) report_total(result, query.count_all(left), counts_lines);
  if (is_whole_answer && given.flag("count"))
    report_total(result, search_query::total::of(page), counts_lines);
  report_skipped(result, page.skipped, query.first_root());
  if (page.hits.empty() && !from)
    explain_no_matches(result, given, page, is_whole_answer && query.has_glob());
  report_doubts(result, page);
  query.pages().report(
      result, page.cut,
      {.other_way = is_full && query.gives_lines() ? "files_only, path or glob narrows the search."
                                                   : "path or glob narrows the search."});
  return result;
}

parameter more_parameter(const char* name, std::size_t max_bytes) {
  return {.name = name,
          .kind = value_kind::text_list,
          .max_bytes = max_bytes,
          .max_items = max_list_items};
}

}  // namespace

tool fs_search(const workspace& place) {
  auto match = schema::fields(
      {{"path", "string"}, {"line", "integer"}, {"text", "string"}, {"count", "integer"}});
  match["before"] = match["after"] = schema::list_of({{"type", "string"}});
  return {
      .name = "fs_search",
      .title = "Search files",
      .description =
          "Find the lines that match a pattern, or without one, files by name. Skips "
          "gitignored files, binaries and heavy folders "
          "such as node_modules unless `path` names them. Use it in place of grep and find.",
      .hints = reads_files,
      .parameters = with_walk_parameters(
          {{.name = "pattern",
            .kind = value_kind::text,
            .description = "RE2 regex.",
            .max_bytes = files::max_pattern_bytes},
           {"literal", value_kind::flag, "The pattern is plain text."},
           {"ignore_case", value_kind::flag},
           {"multiline", value_kind::flag, "A match may span lines."},
           path_parameter("Folder or file. Default: the root.", false),
           more_parameter("paths", PATH_MAX),
           {.name = "glob",
            .kind = value_kind::text,
            .description = "Only these files: *.{c,h}, src/**/*.ts, !*.min.js",
            .max_bytes = max_glob_bytes},
           more_parameter("globs", max_glob_bytes),
           {.name = "context",
            .kind = value_kind::integer,
            .description = fmt::format("Lines around each match, at most {}.", max_search_context),
            .minimum = 0},
           {"files_only", value_kind::flag, "Give only the paths."},
           {"count", value_kind::flag, "Give only counts, by file."}},
          place),
      .result_fields =
          paging::schema_with({{"matches", schema::list_of(schema::object(std::move(match)))},
                               {"total", {{"type", "integer"}}},
                               {"total_files", {{"type", "integer"}}},
                               {"total_is_partial", {{"type", "boolean"}}},
                               {"skipped", skipped_schema()}}),
      .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
