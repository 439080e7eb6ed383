#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/lines.hpp"
#include "base/path.hpp"
#include "base/utf8.hpp"
#include "features/video/program/steps.hpp"

namespace bulkhead::video {
namespace {

constexpr std::size_t max_frame_text_bytes = 8192;

double to_milliseconds(double seconds) {
  return std::round(seconds * 1000) / 1000;
}

std::vector<double> times_for(work_context& work, const media& source) {
  if (source.is_still()) return {0};
  const auto& choice = work.order.frames;
  const auto end = source.seconds.value_or(work.order.max_seconds);
  const auto latest = choice.times.empty() ? choice.start : choice.times.back();
  if (latest > end)
    throw bad_input(fmt::format("{} s is past the end, which is at {} s.", latest, end));
  if (!choice.times.empty()) return choice.times;

  auto interval = choice.interval;
  if (interval == 0) {
    const auto even =
        source.seconds ? std::ceil((end - choice.start) / static_cast<double>(choice.count)) : 0;
    interval = std::max(default_interval_seconds, even);
  }
  work.result["interval_seconds"] = interval;
  std::vector<double> times{choice.start};
  for (;;) {
    const auto next = to_milliseconds(choice.start + interval * static_cast<double>(times.size()));
    if (next >= end) return times;
    if (times.size() == choice.count) {
      work.result["next_start_seconds"] = next;
      return times;
    }
    times.push_back(next);
  }
}

/// Decodes from a seek to `from`, and writes the frame that is on screen at `time`, if there is
/// one. False if decoding began too late to tell.
bool decode_up_to(const work_context& work, const json& stream, double from, double time,
                  const std::string& name) {
  const auto width = work.order.frames.width;
  // The first two print the first frame's time. `fps` holds each frame until the next is due,
  // whereas an accurate seek skips to the next.
  const auto filters = fmt::format(
      "metadata=add:key=k:value=1,metadata=print:file=-:enable='eq(n,0)',"
      "fps=1000:start_time={0:.3f},setpts=0,scale={1}:'clip({1}/"
      "dar,2,{2})',setsar=1,format=yuvj420p",
      time - from, width, 4 * width);
  std::vector<std::string> seek;
  if (from > 0) seek = {"-noaccurate_seek", "-ss", fmt::format("{:.3f}", from)};
  const auto printed = run_ffmpeg(work, seek,
                                  {"-map", "0:" + stream["index"].dump(), "-frames:v", "1", "-q:v",
                                   "3", "-vf", filters, "-update", "1", name})
                           .text;
  constexpr std::string_view label = "pts_time:";
  const auto found = printed.find(label);
  return found != std::string::npos &&
         to_milliseconds(from + std::strtod(&printed[found + label.size()], nullptr)) <= time;
}

/// False if the video has ended by then. A seek in a format with no index, such as MPEG-TS, may
/// miss the keyframe that is needed, so it is tried again from further back.
bool extract_frame(const work_context& work, const json& stream, double time,
                   const std::string& name) {
  for (int lead = 0;; lead = std::max(4, 4 * lead)) {
    const auto from = std::max(0.0, time - lead);
    if (decode_up_to(work, stream, from, time, name) || from == 0)
      return std::filesystem::exists(name);
    std::filesystem::remove(name);
  }
}

void require_languages(const work_context& work) {
  const auto listed = work.run("tesseract", {"--list-langs"}).text;
  std::vector<std::string> installed;
  std::string_view rest = listed;
  for (files::take_line(rest); !rest.empty();) installed.emplace_back(files::take_line(rest));
  std::vector<std::string> wanted;
  boost::split(wanted, work.order.ocr_language, [](char each) { return each == '+'; });
  for (const auto& each : wanted) {
    if (std::count(installed.begin(), installed.end(), each) > 0) continue;
    throw bad_input(fmt::format("The language {} is not installed. These are: {}.", in_quotes(each),
                                fmt::join(installed, ", ")));
  }
}

std::string without_blank_lines(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const auto line = boost::trim_copy(std::string{files::take_line(text)});
    if (!line.empty()) kept.append(kept.empty() ? "" : "\n").append(line);
  }
  return kept;
}

std::string name_of_frame(std::size_t index) {
  return fmt::format("frame-{:03}.jpg", index + 1);
}

void add_frame(work_context& work, json frame) {
  auto& frames = work.result["frames"];
  const auto name = name_of_frame(frames.size());
  frame["path"] = name;
  frames.push_back(std::move(frame));
  work.add_artifact(name, "image/jpeg");
}

}  // namespace

void extract_frames(work_context& work, const media& source) {
  const auto streams = source.all("video");
  if (streams.empty()) throw failure{error_class::not_found, "It has no video stream."};
  const auto times = times_for(work, source);
  work.result["frames"] = json::array();
  for (std::size_t index = 0; index < times.size(); ++index) {
    report_progress(fmt::format("Extracting frame {} of {}", index + 1, times.size()));
    if (!extract_frame(work, streams.front(), times[index], name_of_frame(index))) {
      work.add_note(fmt::format(
          "There is no frame from {} s on: the picture ends there, or the file is cut short.",
          times[index]));
      work.result.erase("next_start_seconds");
      return;
    }
    add_frame(work, {{"time_seconds", times[index]}});
  }
}

void copy_frames(work_context& work) {
  const auto& folder = work.order.input;
  const auto earlier =
      json::parse(os::read_if_exists(os::joined(folder, result_file)).value_or(""), nullptr, false);
  const auto& frames = member(earlier, "frames");
  if (!frames.is_array() || frames.size() > max_frames)
    throw bad_input("That folder has no frames of video_extract_frames or video_ocr_frames.");
  work.result["frames"] = json::array();
  for (std::size_t index = 0; const auto& frame : frames) {
    const auto name = name_of_frame(index++);
    std::filesystem::copy_file(os::joined(folder, name), name);
    add_frame(work, frame);
  }
  if (work.order.ocr_language.empty() && !frames.empty() && !frames[0].contains("text"))
    work.add_note("These frames have not been read. video_ocr_frames gives their text.");
}

void read_frames(work_context& work) {
  require_languages(work);
  auto& frames = work.result["frames"];
  for (std::size_t number = 0; auto& frame : frames) {
    report_progress(fmt::format("Reading frame {} of {}", ++number, frames.size()));
    const auto text =
        work.run("tesseract", {frame["path"], "stdout", "-l", work.order.ocr_language}).text;
    frame["text"] = abbreviated(without_blank_lines(text), max_frame_text_bytes);
  }
}

}  // namespace bulkhead::video
