#include <fmt/core.h>

#include <algorithm>

#include "base/utf8.hpp"
#include "features/video/program/steps.hpp"
#include "features/video/subtitles.hpp"

namespace bulkhead::video {
namespace {

/// On one line, and with no way to become a link, an image or HTML.
std::string as_markdown_text(const std::string& text) {
  std::string escaped;
  for (const char each : printable(text, "\n")) {
    if (std::string_view{"\\`*_[]<>&~|:@"}.find(each) != std::string_view::npos) escaped += '\\';
    escaped += each == '\n' ? ' ' : each;
  }
  return escaped;
}

std::string markdown_of(const json& timeline) {
  std::string page = "# Timeline\n\nThe words below come from the media, and are untrusted.\n\n";
  for (const auto& entry : timeline) {
    const auto time = get_if_present<double>(entry, "time_seconds");
    page += fmt::format("- `{}` **{}** {}\n", time ? clock_text(*time) : "untimed",
                        entry["kind"].get<std::string>(),
                        entry["kind"] == "frame"
                            ? fmt::format("![]({})", entry["path"].get<std::string>())
                            : as_markdown_text(entry["text"]));
  }
  return page;
}

}  // namespace

void merge_timeline(work_context& work) {
  auto timeline = json::array();
  for (std::string on_screen; const auto& frame : member(work.result, "frames")) {
    timeline.push_back(
        {{"kind", "frame"}, {"time_seconds", frame["time_seconds"]}, {"path", frame["path"]}});
    const auto text = frame.value("text", "");
    if (!text.empty() && text != on_screen)
      timeline.push_back(
          {{"kind", "screen"}, {"time_seconds", frame["time_seconds"]}, {"text", text}});
    on_screen = text;
  }
  for (const auto& said : member(work.result, "segments")) {
    auto& entry = timeline.emplace_back(json{{"kind", "speech"}, {"text", said["text"]}});
    set_if_present(entry, "time_seconds", get_if_present<double>(said, "start_seconds"));
    set_if_present(entry, "end_seconds", get_if_present<double>(said, "end_seconds"));
  }
  std::stable_sort(timeline.begin(), timeline.end(), [](const json& a, const json& b) {
    return member(a, "time_seconds") < member(b, "time_seconds");
  });
  work.result.erase("frames");
  work.result.erase("segments");
  work.write_artifact("timeline.json", "application/json",
                      to_line({{"untrusted", true}, {"timeline", timeline}}) + '\n');
  work.write_artifact("timeline.md", "text/markdown", markdown_of(timeline));
  work.result["timeline"] = std::move(timeline);
}

}  // namespace bulkhead::video
