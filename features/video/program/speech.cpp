#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/utf8.hpp"
#include "features/video/languages.hpp"
#include "features/video/program/steps.hpp"
#include "features/video/subtitles.hpp"
#include "tools/files/text/decoder.hpp"

namespace bulkhead::video {
namespace {

constexpr std::size_t max_segment_bytes = 8192;
constexpr std::size_t max_segments = 100'000;

std::string text_in(const std::string& path, const std::string& encoding) {
  const auto bytes = os::read_at(os::open_file(path, O_RDONLY).get(), 0, max_subtitle_bytes + 1);
  if (bytes.size() > max_subtitle_bytes)
    throw bad_input(
        fmt::format("The subtitles are over the limit of {} bytes.", max_subtitle_bytes));
  if (encoding.empty() && (!is_utf8(bytes) || bytes.find('\0') != std::string::npos))
    throw bad_input(
        "The subtitles are not UTF-8. Give their `encoding`, such as utf-16 or windows-1252.");
  const files::decoder decoder{encoding, bytes};
  return decoder.decode(std::string_view{bytes}.substr(decoder.mark_bytes()), SIZE_MAX, false).text;
}

void add_segments(work_context& work, const std::string& text) {
  auto& segments = work.result["segments"] = json::array();
  const auto parsed = parse_subtitles(text);
  if (parsed.size() > max_segments)
    throw bad_input(
        fmt::format("The subtitles have over {} segments, which is the limit.", max_segments));
  if (parsed.empty() || !parsed.back().start) work.add_note("The subtitles have no timed cue.");
  for (const auto& [start, end, words] : parsed) {
    // A long one comes in parts, so that each fits a page.
    for (std::string_view rest = words; !rest.empty();) {
      const auto size = rest.size() > max_segment_bytes
                            ? boundary_at_or_before(rest, max_segment_bytes)
                            : rest.size();
      auto& fields = segments.emplace_back(json{{"text", rest.substr(0, size)}});
      if (start) fields["start_seconds"] = std::chrono::duration<double>{*start}.count();
      if (end) fields["end_seconds"] = std::chrono::duration<double>{*end}.count();
      rest.remove_prefix(size);
    }
  }
  work.write_artifact("transcript.json", "application/json",
                      to_line({{"untrusted", true}, {"segments", segments}}) + '\n');
}

bool is_pictures(const json& track) {
  const auto& codec = track["codec"];
  return codec == "dvd_subtitle" || codec == "dvb_subtitle" || codec == "hdmv_pgs_subtitle" ||
         codec == "xsub";
}

json chosen_track(const subtitle_choice& wanted, const media& source) {
  std::string offered;
  for (const auto& each : source.all("subtitle")) {
    const auto language = each.value("language", "und");
    const bool is_wanted =
        wanted.track >= 0 ? each["index"] == wanted.track
                          : wanted.language.empty() || is_same_language(language, wanted.language);
    if (is_wanted && !is_pictures(each)) return each;
    offered += fmt::format("{}{} ({}{})", offered.empty() ? "" : ", ", each["index"].dump(),
                           language, is_pictures(each) ? ", pictures" : "");
  }
  if (offered.empty() && wanted.sidecars.empty()) {
    throw failure{error_class::not_found,
                  "It has no subtitle track, and no .vtt or .srt file of its name is beside it. "
                  "There is no speech recognition."};
  }
  throw failure{
      error_class::not_found,
      fmt::format(
          "No subtitles in text match. Tracks: {}. Files beside it: {}.",
          offered.empty() ? "none" : offered,
          wanted.sidecars.empty() ? "none" : fmt::to_string(fmt::join(wanted.sidecars, ", ")))};
}

}  // namespace

void read_subtitle_file(work_context& work, const std::string& path) {
  report_progress("Reading the subtitles");
  const auto& wanted = work.order.subtitles;
  add_segments(work, text_in(path, wanted.encoding));
  if (wanted.sidecars.size() > 1 && wanted.language.empty()) {
    work.add_note(fmt::format(
        "The first of these was read: {}. `subtitle_language` or `subtitles` chooses another.",
        fmt::join(wanted.sidecars, ", ")));
  }
}

void read_subtitle_track(work_context& work, const media& source) {
  const auto index = chosen_track(work.order.subtitles, source)["index"];
  report_progress("Extracting the subtitles");
  const std::string name = "track.srt";
  convert_whole(work,
                {"-map", "0:" + index.dump(), "-fs", std::to_string(max_subtitle_bytes + 1), name});
  work.result["track"] = index;
  add_segments(work, text_in(name, "utf-8"));
  work.add_artifact(name, "application/x-subrip");
}

}  // namespace bulkhead::video
