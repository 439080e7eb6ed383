#include <fmt/core.h>

#include <cmath>
#include <filesystem>

#include "base/utf8.hpp"
#include "features/video/program/steps.hpp"
#include "features/video/subtitles.hpp"

namespace bulkhead::video {
namespace {

constexpr std::size_t max_streams = 100;

/// Containers that hold their own data. Playlists and the like name other files.
constexpr const char* formats =
    "mov,matroska,avi,flv,mpeg,mpegts,ogg,asf,mxf,nut,gif,apng,ivf,h264,hevc,mpegvideo,"
    "yuv4mpegpipe,"
    "wav,w64,aiff,caf,mp3,aac,ac3,eac3,flac,amr,jpeg_pipe,png_pipe,webp_pipe,bmp_pipe,tiff_pipe";

std::vector<std::string> input_arguments() {
  return {"-v", "error",   "-protocol_whitelist", "file", "-format_whitelist", formats,
          "-i", input_name};
}

std::optional<double> number_in(const json& text) {
  if (!text.is_string()) return std::nullopt;
  char* rest = nullptr;
  const char* start = text.get_ref<const std::string&>().c_str();
  auto number = std::strtod(start, &rest);
  if (*rest == '/') number /= std::strtod(rest + 1, nullptr);
  return rest != start && std::isfinite(number) && number > 0
             ? std::optional{std::round(number * 1000) / 1000}
             : std::nullopt;
}

json stream_from(const json& probed) {
  const bool is_cover = member(member(probed, "disposition"), "attached_pic") == 1;
  json stream{{"index", probed.at("index")},
              {"type", is_cover ? "cover" : probed.value("codec_type", "data")},
              {"codec", probed.value("codec_name", "unknown")}};
  for (const char* key : {"width", "height", "channels"})
    set_if_present(stream, key, get_if_present<int>(probed, key));
  if (stream["type"] == "video")
    set_if_present(stream, "frames_per_second", number_in(member(probed, "avg_frame_rate")));
  if (const auto rate = number_in(member(probed, "sample_rate")))
    stream["sample_rate"] = std::lround(*rate);
  for (const char* key : {"language", "title"}) {
    if (const auto& tag = member(member(probed, "tags"), key); tag.is_string())
      stream[key] = abbreviated(tag.get<std::string>(), 100);
  }
  return stream;
}

json run_ffprobe(const work_context& work) try {
  auto arguments = input_arguments();
  arguments.insert(arguments.end(),
                   {"-of", "json", "-show_entries",
                    "format=format_name,duration:stream=index,codec_type,codec_name,width,height,"
                    "channels,sample_rate,avg_frame_rate"
                    ":stream_tags=language,title:stream_disposition=attached_pic"});
  return json::parse(work.run("ffprobe", arguments).text);
} catch (const failure& failed) {
  throw bad_input(
      "It is damaged, or in a format that the hub does not read. Playlists, which name other "
      "files, are refused, and subtitle files must be .vtt, .srt or .txt. " +
      failed.message);
}

}  // namespace

std::vector<json> media::all(std::string_view type) const {
  std::vector<json> found;
  std::copy_if(streams.begin(), streams.end(), std::back_inserter(found),
               [&](const json& each) { return each["type"] == type; });
  return found;
}

media probe(const work_context& work) {
  report_progress("Probing");
  std::filesystem::create_symlink(work.order.input, input_name);
  const auto probed = run_ffprobe(work);
  media found{number_in(member(probed.at("format"), "duration")),
              probed["format"].at("format_name")};
  if (found.is_still()) found.seconds.reset();
  if (probed.at("streams").size() > max_streams)
    throw bad_input(fmt::format("It has over {} streams.", max_streams));
  for (const auto& each : probed["streams"]) found.streams.push_back(stream_from(each));
  if (found.seconds > work.order.max_seconds) {
    throw bad_input(fmt::format("It lasts {} s, above the limit of {} s (hub.max_duration_ms).",
                                *found.seconds, work.order.max_seconds));
  }
  return found;
}

program_output run_ffmpeg(const work_context& work, const std::vector<std::string>& before,
                          const std::vector<std::string>& after,
                          const std::function<void()>& meanwhile) {
  std::vector<std::string> arguments{"-nostdin", "-n"};
  for (const auto& part : {before, input_arguments(), after})
    arguments.insert(arguments.end(), part.begin(), part.end());
  return work.run("ffmpeg", arguments, meanwhile);
}

void convert_whole(work_context& work, const std::vector<std::string>& arguments,
                   const std::function<void()>& meanwhile) {
  if (const auto said = run_ffmpeg(work, {}, arguments, meanwhile).complaint; !said.empty())
    work.add_note("The file is damaged or cut short, so parts may be missing. ffmpeg said: " +
                  said);
}

void extract_audio(work_context& work, const media& source) {
  if (source.all("audio").empty()) throw failure{error_class::not_found, "It has no audio stream."};
  const auto& order = work.order;
  const std::string name = "audio.wav";
  const auto seconds_written = [&] {
    std::error_code not_yet;
    const auto bytes = std::filesystem::file_size(name, not_yet);
    return not_yet ? 0
                   : static_cast<double>(bytes) /
                         static_cast<double>(2 * order.sample_rate * order.channels);
  };
  const auto report = [&] {
    report_progress(fmt::format("Extracting audio: {} of {}", clock_text(seconds_written()),
                                source.seconds ? clock_text(*source.seconds) : "?"));
  };
  report();
  // Gaps and a late start become silence, so that times in the WAV are the video's. The file's own
  // word on its duration is not trusted.
  convert_whole(
      work,
      {"-map", "0:a:0", "-af", "aresample=async=1:first_pts=0", "-map_metadata", "-1", "-t",
       fmt::format("{:.3f}", order.max_seconds), "-ac", std::to_string(order.channels), "-ar",
       std::to_string(order.sample_rate), "-c:a", "pcm_s16le", "-rf64", "auto", name},
      report);
  if (!source.seconds && seconds_written() >= order.max_seconds)
    work.add_note("The audio was cut at hub.max_duration_ms.");
  work.result.update({{"sample_rate", order.sample_rate}, {"channels", order.channels}});
  work.add_artifact(name, "audio/wav");
}

}  // namespace bulkhead::video
