#include "base/names.hpp"
#include "base/utf8.hpp"
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/files/search/pattern_advice.hpp"
#include "tools/files/search/search.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_context = 10;

json fields_of(const files::search_hit& hit) {
  json fields{{"path", hit.path}};
  if (hit.found.line == 0) return fields;
  fields["line"] = hit.found.line;
  fields["text"] = hit.found.text;
  if (!hit.found.before.empty()) fields["before"] = hit.found.before;
  if (!hit.found.after.empty()) fields["after"] = hit.found.after;
  return fields;
}

/// Whether no line lies between the two, with their context.
bool adjoins(const files::search_hit& first, const files::search_hit& second) {
  return first.path == second.path && first.found.line + first.found.after.size() + 1 ==
                                          second.found.line - second.found.before.size();
}

struct rooted_glob {
  std::string root;
  std::string below_root;
};

/// Empty unless the glob is an absolute path that leads into a root.
std::optional<rooted_glob> locate_glob(std::string_view glob, const os::roots& roots) try {
  if (glob.starts_with('!')) glob.remove_prefix(1);
  if (!glob.starts_with('/') && !glob.starts_with("~/")) return std::nullopt;
  const auto plain_bytes = glob.rfind('/', glob.find_first_of("*?{")) + 1;
  const auto folder = roots.locate(glob.substr(0, plain_bytes));
  return rooted_glob{os::shown_name(folder.root.for_commands("")),
                     fmt::format("/{}{}{}", folder.path, folder.path.empty() ? "" : "/",
                                 os::path_meant(glob.substr(plain_bytes), "~"))};
} catch (const failure&) {
  return std::nullopt;  // Then, as in a .gitignore, the slash stands for the root.
}

/// For the questions whose empty answer would mislead.
void explain_no_matches(tool_result& result, const arguments& given, const files::search_page& page,
                        bool is_whole_answer) {
  if (is_whole_answer && !given.text("glob").value_or("").empty() && !page.glob_took_a_file) {
    result.add_note(
        "No file fits `glob`. Write it from the root or from `path`, with choices as *.{c,h} and "
        "a folder as src/**.");
  } else if (const auto advice = files::likely_mistake_in(given.text("pattern").value_or(""),
                                                          given.flag("literal"));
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
  if (page.split_line) {
    result.add_note(fmt::format(
        "A line as long as {} is searched in parts, so a * or + that spans thousands of "
        "characters can be missed. Search for one end of it.",
        in_quotes(*page.split_line)));
  }
}

tool_result run(const arguments& given, files::allowance& left, const workspace& place) {
  const auto written = given.text("pattern").value_or("");
  const auto glob = given.text("glob").value_or("");
  const files::pattern_options options{given.flag("literal"), given.flag("ignore_case")};
  std::optional<files::line_pattern> pattern;
  if (!written.empty()) pattern.emplace(written, options, "pattern");
  const bool files_only = given.flag("files_only");
  files::search_request asked{
      pattern ? &*pattern : nullptr,
      {files_only ? 0 : given.size("context", 0, max_context), files_only, place.secrets},
      walk_options_from(given, place)};
  const auto absolute = locate_glob(glob, place.roots);
  const auto path = given.text("path").value_or("");
  const auto start = place.roots.locate(path.empty() && absolute ? absolute->root : path);
  const bool is_in_this_root =
      absolute && absolute->root == os::shown_name(start.root.for_commands(""));
  asked.walk.glob =
      files::file_glob{os::path_meant(glob, "~"), is_in_this_root ? absolute->below_root : ""};
  const paging pages{"fs_search", start.shown(),       written,
                     glob,        options.literal,     options.ignore_case,
                     files_only,  asked.lines.context, asked.walk.include_ignored};

  const auto from = pages.resumed_from(given, files::search_cursor_numbers);
  const auto page = files::search(start, asked, from, left);
  tool_result result{.structured = {{"matches", json::array()}}};
  const bool has_context = pattern && asked.lines.context > 0;
  const files::search_hit* previous = nullptr;
  for (const auto& hit : page.hits) {
    if (has_context && previous != nullptr && !adjoins(*previous, hit)) result.text += "--\n";
    previous = &hit;
    result.text += text_of(hit);
    result.structured["matches"].push_back(fields_of(hit));
  }
  const bool is_whole_answer = !from && !page.cut;
  if (page.hits.empty()) result.text = is_whole_answer ? "No matches." : "No matches in this part.";
  report_skipped(result, page.skipped, start.root);
  if (page.hits.empty() && !from) explain_no_matches(result, given, page, is_whole_answer);
  report_doubts(result, page);
  const bool has_too_many_lines =
      pattern && !files_only && page.cut &&
      (page.cut->hit == files::budget_kind::results || page.cut->hit == files::budget_kind::bytes);
  pages.report(result, page.cut,
               {.other_way = has_too_many_lines ? "files_only, path or glob narrows the search."
                                                : "path or glob narrows the search."});
  return result;
}

}  // namespace

tool fs_search(const workspace& place) {
  auto match = schema::fields({{"path", "string"}, {"line", "integer"}, {"text", "string"}});
  match["before"] = match["after"] = schema::list_of({{"type", "string"}});
  return {.name = "fs_search",
          .title = "Search files",
          .description =
              "Find the lines that match a pattern, or without one, files by name. Skips "
              "gitignored files, binaries and heavy folders "
              "such as node_modules unless `path` names them. Use it in place of grep and find.",
          .hints = reads_files,
          .parameters = with_walk_parameters(
              {{.name = "pattern",
                .kind = value_kind::text,
                .description = "RE2 regex, matched within a line.",
                .max_bytes = files::max_pattern_bytes},
               {"literal", value_kind::flag, "The pattern is plain text."},
               {"ignore_case", value_kind::flag},
               path_parameter("Folder or file. Default: the root.", false),
               {.name = "glob",
                .kind = value_kind::text,
                .description = "Only these files: *.{c,h}, src/**/*.ts, !*.min.js",
                .max_bytes = 1024},
               {.name = "context",
                .kind = value_kind::integer,
                .description = fmt::format("Lines around each match, at most {}.", max_context),
                .minimum = 0},
               {"files_only", value_kind::flag, "Give only the paths."}},
              place),
          .result_fields =
              paging::schema_with({{"matches", schema::list_of(schema::object(std::move(match)))},
                                   {"skipped", skipped_schema()}}),
          .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
