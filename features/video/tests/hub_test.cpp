#include <fmt/core.h>

#include "base/digest.hpp"
#include "support/cli_json.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

server hub_in(const scratch& place, const program_options& options = {}) {
  return {place, {"tool", "serve-mcp"}, options, -1};
}

void make_clip(const scratch& place, const std::string& name = "clip.mp4") {
  shell(place,
        "ffmpeg -v error -f lavfi -i testsrc=d=4:s=160x120:r=5 -f lavfi -i sine=d=4 -pix_fmt "
        "yuv420p made.mp4");
  fs::rename(place.root / "made.mp4", place.root / name);
}

/// Pins a script that runs `prelude` and then the real program.
void pin_wrapped(const scratch& place, const std::string& program, const std::string& prelude) {
  write_script(
      place, program,
      "[ \"$1\" = -version ] || { " + prelude + "; }\nexec /usr/bin/" + program + " \"$@\"");
  REQUIRE(run_program(place, {"tool", "pin"}, {}, with_scripts(place)).status == 0);
}

tool_reply finished(server& hub, const std::string& tool, const json& arguments) {
  for (int tries = 0; tries < 10; ++tries) {
    if (auto reply = hub.call(tool, arguments); reply["state"] != "running") return reply;
  }
  throw std::runtime_error{tool + " did not end"};
}

const json clip{{"path", "clip.mp4"}};

json clip_with(json more) {
  more.update(clip);
  return more;
}

}  // namespace

TEST_CASE("the hub has eight tools, which name the pin or the switch that they lack") {
  const scratch place{"governance.external_mcp_execution_enabled = true"};
  place.touch("clip.mp4");
  auto hub = hub_in(place);
  const auto tools = hub.ask("tools/list")["result"]["tools"];
  REQUIRE(tools.size() == 8);
  for (const auto& each : tools) {
    const std::string name = each["name"];
    CHECK(each["title"] == "video." + name.substr(6));
    const bool is_download = name == "video_download";
    const auto refused = hub.call(name, is_download ? json{{"url", "http://127.0.0.1:1/a"}} : clip);
    CHECK(refused.error == "denied");
    CHECK_THAT(refused.text, has(is_download ? "hub_download_enabled" : "bulkhead tool pin"));
  }
  CHECK(hub.ask("prompts/list")["error"]["code"] == -32601);
  CHECK_FALSE(place.has_file(".bulkhead"));
}

TEST_CASE("a stale pin or a missing sandbox runs nothing") {
  const scratch place;
  make_clip(place);
  pin_wrapped(place, "ffprobe", "true");
  SECTION("stale") {
    auto hub = hub_in(place);
    REQUIRE(finished(hub, "video_probe", clip).error.empty());
    write_script(place, "ffprobe", "true");
    CHECK_THAT(hub.call("video_probe", clip).text, has("denied") && has("stale"));
  }
  SECTION("no sandbox") {
    refuse_landlock();
    auto hub = hub_in(place, without_namespaces());
    CHECK_THAT(finished(hub, "video_probe", clip).text, has("denied") && has("refused namespaces"));
  }
}

TEST_CASE("a program sees its input and its staging folder, and nothing else of the root") {
  const scratch place;
  const std::string odd = "-a 'b' $(c) %d:e.jpg";
  make_clip(place, odd);
  place.write("private", "x");
  pin_wrapped(
      place, "ffprobe",
      "(ls -A ../../..; grep -c : /proc/net/dev; touch ../../../*; echo $?) >seen 2>/dev/null");
  auto hub = hub_in(place);
  const auto probed = finished(hub, "video_probe", {{"path", odd}});
  CHECK(probed["duration_seconds"] == 4);
  CHECK(probed["provenance"]["input"]["sha256"] == sha256(place.read(odd)));
  CHECK(place.read(probed.string("folder") + "/seen") == odd + "\n.bulkhead\n1\n1\n");
}

TEST_CASE("an input and its subtitles are found by ~ and by a name that is not UTF-8") {
  const scratch place;
  make_clip(place, "caf\xE9.mp4");
  place.write("caf\xE9.srt", "1\n00:00:01,000 --> 00:00:02,000\nbonjour\n");
  printed(place, {"tool", "pin"});
  auto hub = hub_in(place);
  const json input{{"path", R"(~/root/caf\xE9.mp4)"}};

  CHECK(finished(hub, "video_probe", input)["duration_seconds"] == 4);
  CHECK_THAT(finished(hub, "video_transcript", input).text, has("bonjour"));
}

TEST_CASE("a playlist posing as a video reads nothing, and paths stay in the root") {
  const scratch place;
  make_clip(place);
  printed(place, {"tool", "pin"});
  auto hub = hub_in(place);
  const auto target = (place.root / "clip.mp4").string();
  for (const auto& list :
       {"#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n" + target + "\n#EXT-X-ENDLIST\n",
        std::string{"ffconcat version 1.0\nfile clip.mp4\n"}}) {
    place.write("list.mp4", list);
    CHECK_THAT(finished(hub, "video_extract_frames", {{"path", "list.mp4"}}).text,
               has("invalid_argument") && has("Playlists"));
  }
  CHECK(shell(place, "ls .bulkhead/video").empty());
  write_file(place.base / "outside.srt", "private");
  fs::create_symlink(place.base / "outside.srt", place.root / "clip.srt");
  for (const char* path : {"clip.mp4", "clip.srt", "../outside.srt"})
    CHECK(hub.call("video_transcript", {{"path", path}}).error == "denied");
  fs::remove_all(place.root / ".bulkhead");
  fs::create_directory_symlink(place.base, place.root / ".bulkhead");
  CHECK_FALSE(hub.call("video_probe", clip).error.empty());
  CHECK_FALSE(fs::exists(place.base / "video"));
}

TEST_CASE("long work goes on as one job, across a restart, and its result is reused") {
  const scratch place;
  make_clip(place);
  pin_wrapped(place, "ffmpeg", until_exists("go"));
  std::string job;
  {
    auto hub = hub_in(place);
    const int first = hub.begin("video_extract_audio", clip_with({{"wait_ms", 0}}));
    job = hub.call("video_extract_audio", clip_with({{"wait_ms", 0}})).string("job_id");
    CHECK(hub.await(first)["job_id"] == job);
    hub.send(request(
        "p", "tools/call",
        {{"name", "video_extract_audio"}, {"arguments", clip}, {"_meta", {{"progressToken", 1}}}}));
    while (hub.receive().value().dump().find("Extracting audio") == std::string::npos) {
    }
  }
  shell(place, "cd .bulkhead/video/audio-*; touch go");
  auto hub = hub_in(place);
  const auto audio = finished(hub, "video_extract_audio", clip)["artifacts"].at(0);
  CHECK(audio["sha256"] == sha256(place.read(audio["path"])));
  CHECK(shell(place,
              "ffprobe -v error -of csv=p=0 -show_entries stream=codec_name,sample_rate,channels " +
                  audio["path"].get<std::string>()) == "pcm_s16le,16000,1");
  CHECK(hub.call("video_extract_audio", clip)["reused"] == true);
  CHECK(printed(place, {"jobs", "list", "--all"})["jobs"].size() == 1);
}

TEST_CASE("work is done again if its input or its artifacts have changed") {
  const scratch place;
  make_clip(place);
  printed(place, {"tool", "pin"});
  auto hub = hub_in(place);
  const auto first = finished(hub, "video_extract_frames", clip);
  const std::string frame = first["frames"].at(0)["path"];
  CHECK(shell(place, "ffprobe -v error -of csv=p=0 -show_entries stream=codec_name,width,height " +
                         frame) == "mjpeg,1280,960");
  fs::remove(place.root / frame);
  finished(hub, "video_extract_frames", clip);
  CHECK(place.has_file(frame));
  place.write("private", "x");
  place.write(first.string("folder") + "/result.json",
              R"({"artifacts": [{"path": "../../../private", "size": 1}]})");
  CHECK(finished(hub, "video_extract_frames", clip)["reused"] == false);
  make_clip(place);
  CHECK(finished(hub, "video_extract_frames", clip)["folder"] != first["folder"]);
}

TEST_CASE("frames and media are held to their limits") {
  const scratch place;
  make_clip(place);
  printed(place, {"tool", "pin"});
  auto hub = hub_in(place);
  const auto some =
      finished(hub, "video_extract_frames",
               clip_with({{"interval_seconds", "0.5"}, {"max_frames", 3}, {"width", 64}}));
  CHECK(some["frames"].at(2)["time_seconds"] == 1);
  CHECK(some["next_start_seconds"] == 1.5);
  CHECK(some["truncated"] == true);
  for (const auto& fault : std::vector<json>{{{"max_frames", 241}},
                                             {{"times", {-1}}},
                                             {{"times", {9}}},
                                             {{"times", {"x"}}},
                                             {{"interval_seconds", 0}},
                                             {{"language", "../x"}}})
    CHECK(finished(hub, "video_ocr_frames", clip_with(fault)).error == "invalid_argument");

  const std::string key = GENERATE("max_input_bytes", "max_duration_ms");
  write_file(place.config, "hub." + key + " = 1000");
  auto strict = hub_in(place);
  CHECK_THAT(finished(strict, "video_probe", clip).text, has("invalid_argument") && has(key));
}

TEST_CASE("a frame is the one on screen at its time, however rare frames and keyframes are") {
  const auto [name, rate] = GENERATE(table<std::string, std::string>(
      {{"sparse.mp4", "1/5"}, {"dense.mkv", "10"}, {"unindexed.ts", "10"}}));
  const scratch place;
  // It gets brighter every five seconds.
  shell(
      place,
      fmt::format(
          R"(ffmpeg -v error -f lavfi -i "color=s=32x32:d=20:r={},geq=40+50*floor(T/5):128:128" -c:v libx264 -g 70 -sc_threshold 0 {})",
          rate, name));
  printed(place, {"tool", "pin"});
  auto hub = hub_in(place);
  const auto reply = finished(hub, "video_extract_frames",
                              {{"path", name}, {"times", {1, 4.99, 5, 12, 19.85}}, {"width", 32}});
  std::vector<int> steps;
  for (const auto& frame : reply["frames"]) {
    steps.push_back(
        std::stoi(shell(place, "ffmpeg -v error -i " + frame["path"].get<std::string>() +
                                   " -vf scale=out_range=tv -f rawvideo -pix_fmt yuv420p -"
                                   " | od -An -tu1 -w1 | sed -n 1p")) /
        50);
  }
  CHECK(steps == std::vector{0, 0, 1, 2, 3});
}

TEST_CASE("audio keeps the video's times, and a file that is cut short is said to be") {
  const scratch place;
  shell(place,
        "ffmpeg -v error -f lavfi -i testsrc=d=6:s=64x48:r=5 -itsoffset 3 -f lavfi -i sine=d=3 "
        "-c:v mjpeg -c:a pcm_s16le late.mkv; head -c 150000 late.mkv >cut.mkv");
  printed(place, {"tool", "pin"});
  auto hub = hub_in(place);
  const auto whole = finished(hub, "video_extract_audio", {{"path", "late.mkv"}});
  CHECK((whole["artifacts"].at(0)["size"].get<int>() + 1600) / 3200 == 60);
  CHECK_THAT(whole.text, !has("note:"));
  CHECK_THAT(finished(hub, "video_extract_audio", {{"path", "cut.mkv"}}).text, has("cut short"));
  CHECK_THAT(
      finished(hub, "video_extract_frames", {{"path", "cut.mkv"}, {"interval_seconds", 5}}).text,
      has("cut short"));
}

TEST_CASE("a transcript comes from the best sidecar, in pages, and needs no program") {
  const scratch place;
  place.touch("clip.mp4");
  auto hub = hub_in(place);
  const auto first_words = [&](const json& arguments) {
    return finished(hub, "video_transcript", arguments)["segments"].at(0)["text"];
  };
  place.write("clip.backup.vtt", "wrong");
  place.write("clip.txt", "my notes");
  place.write("clip.de.srt", "1\n00:00:01,000 --> 00:00:02,000\nGr\xFC\xDF");
  CHECK_THAT(finished(hub, "video_transcript", clip).text, has("`encoding`"));
  std::string cues;
  for (int second = 0; second < 1000; ++second)
    cues += fmt::format("{0}:{1:02}.0 --> {0}:{1:02}.5\nline {2}\n\n", second / 60, second % 60,
                        second);
  place.write("clip.SRT", cues);
  CHECK(first_words(clip_with({{"subtitle_language", "GER"}, {"encoding", "latin1"}})) ==
        "Gr\xC3\xBC\xC3\x9F");

  int seen = 0;
  for (json offset = 0; !offset.is_null();) {
    const auto page = finished(hub, "video_transcript", clip_with({{"offset", offset}}));
    CHECK(page["segments"].size() < 1000);
    for (const auto& each : page["segments"])
      seen += each["start_seconds"] == seen && each["text"] == fmt::format("line {}", seen) ? 1 : 0;
    offset = page["next_offset"];
  }
  CHECK(seen == 1000);
}
