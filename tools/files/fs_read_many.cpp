#include <fmt/format.h>
#include <re2/re2.h>

#include <climits>

#include "base/utf8.hpp"
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/files/text/text_file.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_paths = 100;
/// The file's place in the list, whether a part of it has been given, and the place within it.
constexpr std::size_t cursor_numbers = 2 + files::text_file::cursor_numbers;

struct file_part {
  json fields;
  std::string heading;
  std::string text;
  std::optional<files::cut> cut;
};

file_part failed_part(const std::string& written, const failure& failed) {
  return {
      {{"path", written},
       {"error", {{"class", name_of(failed.kind)}, {"message", failed.message}}}},
      fmt::format("==> {} <== {}: {}\n", printable(written), name_of(failed.kind), failed.message)};
}

/// "a.c:10-40", "a.c:10-" or "a.c:10", unless a file has that very name.
std::pair<os::rooted_path, files::line_range> locate_range(const std::string& written,
                                                           const workspace& place) {
  static const RE2 ranged{R"((?s)(.+):([1-9]\d{0,14})(-?)(\d{0,15}))"};
  std::string path;
  std::string dash;
  std::string last;
  std::int64_t first = 0;
  auto whole = place.roots.locate(written);
  if (!RE2::FullMatch(written, ranged, &path, &first, &dash, &last) ||
      whole.root.status(whole.path))
    return {std::move(whole), files::line_range{}};
  const std::int64_t count = dash.empty() ? 1 : last.empty() ? 0 : std::stoll(last) - first + 1;
  if (!last.empty() && count < 1)
    throw failure{error_class::invalid_argument, "That range ends before it starts."};
  return {place.roots.locate(path), files::line_range{first, static_cast<std::uint64_t>(count)}};
}

file_part read_part(const std::string& written, const std::optional<files::cursor>& from,
                    std::size_t max_bytes, const files::allowance& left,
                    const workspace& place) try {
  const auto [path, lines] = locate_range(written, place);
  const files::text_file file{path, ""};
  if (file.image_type())
    throw failure{error_class::invalid_argument, "It is an image, which fs_read shows."};
  auto page = file.read(lines, from, max_bytes, left, place.secrets);
  if (page.cut && page.cut->hit == files::budget_kind::results)
    page.cut.reset();  // The range is whole.
  const bool is_range = lines.first > 1 || lines.count > 0;
  const auto version = os::version_of(file.file().status);
  json fields{{"path", path.shown()},          {"text", page.text},
              {"size", file.file().size()},    {"version", version},
              {"first_line", page.first_line}, {"truncated", page.cut.has_value()}};
  const auto notes = report_decoding(fields, file, page);
  if (!notes.empty()) fields["note"] = notes.substr(std::string_view{"; "}.size());
  return {std::move(fields),
          fmt::format("==> {} <== {}{} bytes, version {}{}\n", printable(path.shown()),
                      from       ? fmt::format("continued at line {}, ", page.first_line)
                      : is_range ? fmt::format("from line {}{}, ", page.first_line,
                                               page.lines == 0 ? ", past the end" : "")
                                 : "",
                      file.file().size(), version, notes),
          std::move(page.text), std::move(page.cut)};
} catch (const failure& failed) {
  return failed_part(written, failed);
} catch (const std::system_error& error) {
  return failed_part(written, file_failure(error, left, place));
}

files::cut cut_at(files::budget_kind hit, std::size_t index,
                  const std::optional<files::cursor>& within) {
  files::cursor next{{index, within ? 1U : 0U}};
  if (within)
    next.numbers.insert(next.numbers.end(), within->numbers.begin(), within->numbers.end());
  next.numbers.resize(cursor_numbers);
  return {hit, std::move(next)};
}

tool_result run(const arguments& given, const files::allowance& left, const workspace& place) {
  const auto paths = given.text_list("paths");
  const paging pages{"fs_read_many", fmt::to_string(fmt::join(paths, "\n"))};
  const auto from =
      pages.resumed_from(given, cursor_numbers).value_or(files::cursor{{0, 0}}).numbers;
  std::optional<files::cursor> within;
  if (from[1] != 0) within = files::cursor{{from.begin() + 2, from.end()}};

  tool_result result{.structured = {{"files", json::array()}}};
  std::optional<files::cut> cut;
  auto room = left.limits().bytes;
  for (auto index = from[0]; index < paths.size() && !cut; ++index) {
    const bool is_first = index == from[0];
    if (!is_first && left.is_out_of_time()) {
      cut = cut_at(files::budget_kind::time, index, {});
      break;
    }
    auto part = read_part(paths[index], std::exchange(within, {}), room, left, place);
    // Only the first file of a page is worth beginning with a part of a line.
    if (!is_first && (part.text.size() > room || (part.cut && !part.text.ends_with('\n')))) {
      cut = cut_at(files::budget_kind::bytes, index, {});
      break;
    }
    if (part.cut) cut = cut_at(part.cut->hit, index, part.cut->next);
    room -= std::min(room, part.text.size());
    result.text +=
        part.heading + part.text + (part.text.empty() || part.text.ends_with('\n') ? "" : "\n");
    result.structured["files"].push_back(std::move(part.fields));
  }
  const bool is_late = cut && cut->hit == files::budget_kind::time;  // It takes no timeout_ms.
  pages.report(result, cut, {.stopped_by = is_late ? "the time limit" : ""});
  return result;
}

}  // namespace

tool fs_read_many(const workspace& place) {
  auto file = schema::fields({{"path", "string"},
                              {"text", "string"},
                              {"size", "integer"},
                              {"version", "string"},
                              {"first_line", "integer"},
                              {"encoding", "string"},
                              {"bom", "boolean"},
                              {"redacted", "boolean"},
                              {"invalid_bytes", "boolean"},
                              {"note", "string"},
                              {"truncated", "boolean"}});
  file["error"] = schema::object(schema::fields({{"class", "string"}, {"message", "string"}}));
  return {.name = "fs_read_many",
          .title = "Read several files",
          .description =
              "Read several text files in one call, in order, within max_bytes for all. One that "
              "fails does not stop the others.",
          .hints = reads_files,
          .parameters = {{.name = "paths",
                          .kind = value_kind::text_list,
                          .description = "Each may end in a range of lines: a.c:10-40",
                          .required = true,
                          .max_bytes = PATH_MAX,
                          .max_items = max_paths},
                         max_bytes_parameter(place),
                         cursor_parameter()},
          .result_fields =
              paging::schema_with({{"files", schema::list_of(schema::object(std::move(file)))}}),
          .plan = plan_file_work(place, run)};
}

}  // namespace bulkhead
