#include <fmt/core.h>

#include "base/utf8.hpp"
#include "features/acp/codec.hpp"
#include "features/acp/methods.hpp"
#include "tools/changes/file_change.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/file_writing.hpp"
#include "tools/files/text/text_file.hpp"

namespace bulkhead::acp {
namespace {

/// An agent writes back what it has read, so a part or a lossy copy would damage the file.
tool_result read_text(const arguments& given, const files::allowance& left,
                      const workspace& place) {
  const files::text_file file{place.roots.locate(*given.text("path")), {}};
  if (file.is_binary())
    throw failure{error_class::invalid_argument,
                  in_quotes(file.shown_path()) + " is not UTF-8 text."};
  const files::line_range lines{std::max<std::int64_t>(given.integer("line").value_or(1), 1),
                                given.size("limit", 0, SIZE_MAX)};
  auto page = given.integer("limit") == 0
                  ? files::text_page{}
                  : file.read(lines, {}, max_event_bytes, left, place.secrets);
  if (page.cut && page.cut->hit != files::budget_kind::results) {
    throw failure{
        error_class::invalid_argument,
        fmt::format(
            "That is over the limit of {} bytes. Ask for fewer lines with `line` and `limit`.",
            max_event_bytes)};
  }
  if (page.has_invalid_bytes)
    throw failure{error_class::invalid_argument, in_quotes(file.shown_path()) + " is not UTF-8."};
  return {.structured = {{"content", std::move(page.text)}}};
}

tool_result write_whole(const arguments& given, const files::allowance& left,
                        const workspace& place, const acp_judge& judge, changes::recorder* kept) {
  const auto file = os::recorded_by(kept, place.roots.locate_writable(*given.text("path")));
  judge.authorise({file_change, *given.text("payloadHash")});
  write_text(file, begin_update(file, os::parents::create, left, place), {*given.text("content")},
             place);
  return {};
}

}  // namespace

std::vector<tool> file_methods(const workspace& place, const acp_judge& judge) {
  const auto count = [](const char* name) {
    return parameter{.name = name, .kind = value_kind::integer, .minimum = 0};
  };
  std::vector<tool> methods{{.name = method::read,
                             .parameters = {path_parameter(), count("line"), count("limit")},
                             .plan = plan_file_work(place, read_text)}};
  if (!place.settings.profile.writes_files) return methods;
  methods.push_back(
      {.name = method::write,
       .parameters = {path_parameter(), required_text("content"), required_text("payloadHash")},
       .plan = plan_file_work(place,
                              [work = recorded("fs_write", [&judge](const auto& given, auto& left,
                                                                    const auto& own, auto* kept) {
                                 return write_whole(given, left, own, judge, kept);
                               })](const auto& given, auto& left, const auto& own) {
                                work(given, left, own);
                                return tool_result{};  // ACP has no field for changes.
                              })});
  return methods;
}

}  // namespace bulkhead::acp
