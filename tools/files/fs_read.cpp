#include "base/lines.hpp"
#include "base/utf8.hpp"
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/files/picture/picture.hpp"
#include "tools/files/text/text_file.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

/// Returns what kind of image it is, in words.
std::string add_image(tool_result& result, const os::regular_file& file, const std::string& type,
                      const files::allowance& left, const workspace& place) {
  if (file.size() > picture::max_file_bytes) {
    throw failure{error_class::invalid_argument,
                  fmt::format("This {} is {} bytes, above the limit of {}. Read a smaller copy.",
                              type, file.size(), picture::max_file_bytes)};
  }
  auto shown = picture::fit_for_models({type, os::read_at(file.handle.get(), 0, file.size())},
                                       place.settings, left.stop());
  result.images.push_back(std::move(shown.image));
  result.structured.update({{"mime_type", type}, {"width", shown.width}, {"height", shown.height}});
  return fmt::format("{}, {}x{}{}{}", type, shown.width, shown.height,
                     shown.change.empty() ? "" : "; ", shown.change);
}

bool ends_at_limit(const files::text_page& page) {
  return page.cut && page.cut->hit == files::budget_kind::results;
}

/// Says where in the file the page is, so that a model need not count.
std::string place_of(const files::text_page& page, const files::line_range& asked) {
  if (page.lines == 0) {
    if (page.cut) return "still looking for the first line";
    if (page.first_line <= 1) return "no lines here";
    return fmt::format("no lines here: the last line break ends line {}", page.first_line - 1);
  }
  if (page.first_line == 0) return fmt::format("{} of the last {} lines", page.lines, -asked.first);
  const auto next = page.first_line + page.lines;
  return fmt::format("lines {}-{}{}", page.first_line, next - 1,
                     ends_at_limit(page) ? fmt::format("; more from offset {}", next) : "");
}

std::string numbered(const files::text_page& page) {
  const std::string_view text = page.text;
  auto hidden = page.hidden_line_ends.begin();
  auto number = page.first_line;
  std::string shown;
  for (std::size_t start = 0; start < text.size();) {
    const auto end = files::next_line_start(text, start);
    shown += fmt::format("{}\t{}", number++, text.substr(start, end - start));
    for (; hidden != page.hidden_line_ends.end() && *hidden < end; ++hidden) ++number;
    start = end;
  }
  return shown;
}

/// `read` gives a page of at most so many bytes. The numbers count against `max_bytes` too.
template <class Read>
files::text_page read_numbered(const Read& read, std::size_t max_bytes) {
  for (auto bytes = max_bytes;;) {
    auto page = read(bytes);
    auto text = numbered(page);
    bytes = std::min(bytes, page.text.size()) * max_bytes / std::max<std::size_t>(text.size(), 1);
    page.text = std::move(text);
    if (page.text.size() <= max_bytes || bytes == 0) return page;
  }
}

tool_result present(const files::text_file& file, const arguments& given,
                    const files::allowance& left, const workspace& place) {
  const paging pages{"fs_read", file.shown_path(), given.text("encoding").value_or("")};
  const auto version = os::version_of(file.file().status);
  tool_result result{.structured = {{"path", file.shown_path()},
                                    {"size", file.file().size()},
                                    {"version", version}}};
  const auto facts = fmt::format("{}: {} bytes in all, version {}", printable(file.shown_path()),
                                 file.file().size(), version);

  if (const auto type = file.image_type()) {
    result.add_note(
        fmt::format("{}; {}", add_image(result, file.file(), *type, left, place), facts));
    pages.report(result, {});
    return result;
  }

  const files::line_range lines{given.integer("offset").value_or(1),
                                static_cast<std::uint64_t>(given.integer("limit").value_or(0))};
  const bool is_numbered = given.flag("line_numbers");
  if (is_numbered && lines.first < 0)
    throw failure{error_class::invalid_argument,
                  "Lines that are counted from the end have no numbers. Leave out `line_numbers`, "
                  "or give a positive `offset`."};
  const auto read = [&](std::size_t max_bytes) {
    return file.read(lines, pages.resumed_from(given, files::text_file::cursor_numbers), max_bytes,
                     left, place.secrets);
  };
  auto page = is_numbered ? read_numbered(read, left.limits().bytes) : read(left.limits().bytes);
  const bool lacks_line_end = !page.text.empty() && !page.text.ends_with('\n');
  result.text = page.text;
  result.add_note(fmt::format("{}{}; {}{}", place_of(page, lines),
                              !lacks_line_end ? ""
                              : page.cut      ? ", cut inside a line"
                                              : ", no final newline",
                              facts, report_decoding(result.structured, file, page)));
  if (page.first_line > 0 && page.lines > 0) result.structured["first_line"] = page.first_line;
  result.structured["text"] = std::move(page.text);
  if (ends_at_limit(page) && page.first_line > 0) {
    pages.report_fields(result.structured, page.cut);  // It got all that it asked for.
  } else {
    pages.report(result, page.cut, {.stopped_by = ends_at_limit(page) ? "limit" : ""});
  }
  return result;
}

tool_result run(const arguments& given, const files::allowance& left, const workspace& place) {
  return present({place.roots.locate(*given.text("path")), given.text("encoding").value_or("")},
                 given, left, place);
}

/// Most reads are of a small file that was touched a moment ago, and take less time than waking a
/// thread would.
std::optional<tool_result> run_if_cached(const arguments& given, const files::allowance& left,
                                         const workspace& place) {
  if (given.text("encoding")) return std::nullopt;  // iconv loads its tables from the disk.
  auto cached = place.roots.read_if_cached(*given.text("path"), max_text_bytes);
  if (!cached || files::is_binary(cached->bytes) || files::has_wide_mark(cached->bytes))
    return std::nullopt;
  return present(files::text_file{std::move(*cached)}, given, left, place);
}

}  // namespace

tool fs_read(const workspace& place) {
  return {.name = "fs_read",
          .title = "Read a file",
          .description =
              "Read a text file of any size: all of it, a range of lines or its tail. The text is "
              "exact, ready for fs_edit. "
              "PNG, JPEG, GIF and WebP come back as images.",
          .hints = reads_files,
          .parameters = {path_parameter(),
                         {"offset", value_kind::integer,
                          "First line, from 1. -20 gives the last 20 lines."},
                         {.name = "limit",
                          .kind = value_kind::integer,
                          .description = "How many lines.",
                          .minimum = 1},
                         {"line_numbers", value_kind::flag},
                         max_bytes_parameter(place),
                         encoding_parameter("If not UTF-8: latin1, shift_jis, ..."),
                         {.name = "timeout_ms",
                          .kind = value_kind::integer,
                          .description = "For finding a far line.",
                          .minimum = 1},
                         cursor_parameter()},
          .result_fields = paging::schema_with(schema::fields({{"path", "string"},
                                                               {"text", "string"},
                                                               {"size", "integer"},
                                                               {"version", "string"},
                                                               {"first_line", "integer"},
                                                               {"encoding", "string"},
                                                               {"bom", "boolean"},
                                                               {"redacted", "boolean"},
                                                               {"invalid_bytes", "boolean"},
                                                               {"mime_type", "string"},
                                                               {"width", "integer"},
                                                               {"height", "integer"}})),
          .gives_images = true,
          .plan = plan_file_work(place, run, run_if_cached)};
}

}  // namespace bulkhead
