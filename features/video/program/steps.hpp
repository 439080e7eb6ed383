#pragma once

/// The steps that orders are made of. Each adds to the context's result, or throws `failure`.

#include "features/video/program/work_context.hpp"

namespace bulkhead::video {

struct media {
  std::optional<double> seconds;  // A recording that was cut short may not say.
  std::string container;
  json streams = json::array();

  /// Of that type: "video", "audio" or "subtitle".
  std::vector<json> all(std::string_view type) const;
  bool is_still() const { return container.ends_with("_pipe"); }
};

/// Refuses what is no media, or too long.
media probe(const work_context& work);

/// Runs ffmpeg on the input, with these arguments before it and after it.
program_output run_ffmpeg(const work_context& work, const std::vector<std::string>& before,
                          const std::vector<std::string>& after,
                          const std::function<void()>& meanwhile = {});

/// Reads the input from its start, and notes any damage.
void convert_whole(work_context& work, const std::vector<std::string>& arguments,
                   const std::function<void()>& meanwhile = {});

void extract_audio(work_context& work, const media& source);

/// These two make `frames`, each with its `time_seconds` and `path`.
void extract_frames(work_context& work, const media& source);
void copy_frames(work_context& work);

/// Gives each frame its `text`.
void read_frames(work_context& work);

/// These two make `segments`. A media file with no subtitles is `not_found`.
void read_subtitle_file(work_context& work, const std::string& path);
void read_subtitle_track(work_context& work, const media& source);

/// Turns `frames` and `segments` into `timeline`.
void merge_timeline(work_context& work);

void download(work_context& work);

}  // namespace bulkhead::video
