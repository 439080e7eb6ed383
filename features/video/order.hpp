#pragma once

/// What the hub tells its worker, and what the worker leaves behind.
///
/// The order is JSON in an environment variable, since a URL may hold a secret. The worker prints
/// a line for each step. It ends by writing `result_file` into its staging folder, or else with a
/// last line of the form "CLASS: MESSAGE" and status 1.

#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace bulkhead::video {

inline constexpr const char* order_variable = "BULKHEAD_VIDEO_ORDER";
inline constexpr const char* result_file = "result.json";
inline constexpr std::size_t max_frames = 240;
inline constexpr double default_interval_seconds = 15;

enum class operation { probe, audio, frames, ocr, transcript, inspect, timeline, download };
NLOHMANN_JSON_SERIALIZE_ENUM(operation, {{operation::probe, "probe"},
                                         {operation::audio, "audio"},
                                         {operation::frames, "frames"},
                                         {operation::ocr, "ocr"},
                                         {operation::transcript, "transcript"},
                                         {operation::inspect, "inspect"},
                                         {operation::timeline, "timeline"},
                                         {operation::download, "download"}})

enum class input_kind { media, subtitles, frames, url };
NLOHMANN_JSON_SERIALIZE_ENUM(input_kind, {{input_kind::media, "media"},
                                          {input_kind::subtitles, "subtitles"},
                                          {input_kind::frames, "frames"},
                                          {input_kind::url, "url"}})

struct frame_choice {
  std::vector<double> times;
  double start = 0;
  double interval = 0;  // 0 for the default, widened if need be to cover the whole video.
  std::size_t count = 0;
  std::size_t width = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(frame_choice, times, start, interval, count, width)

struct subtitle_choice {
  std::string file;
  std::string encoding;
  std::string language;
  std::int64_t track = -1;            // A stream's index.
  std::vector<std::string> sidecars;  // The names of all that were found, the best first.
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(subtitle_choice, file, encoding, language, track,
                                                sidecars)

struct order {
  video::operation operation = operation::probe;
  std::string input;  // An absolute path, or a URL.
  input_kind kind = input_kind::media;
  frame_choice frames;
  subtitle_choice subtitles;
  std::string ocr_language;  // Empty for no OCR.
  std::size_t sample_rate = 0;
  std::size_t channels = 0;

  std::uint64_t max_bytes = 0;
  double max_seconds = 0;
  std::map<std::string, std::string> programs;  // Paths, by name.
  std::string staging;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(order, operation, input, kind, frames, subtitles,
                                                ocr_language, sample_rate, channels, max_bytes,
                                                max_seconds, programs, staging)

}  // namespace bulkhead::video
