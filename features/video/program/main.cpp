// bulkhead-video: carries out one order of the Tool Hub. See order.hpp.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/descriptor.hpp"
#include "base/names.hpp"
#include "features/video/program/steps.hpp"

namespace bulkhead::video {
namespace {

void find_speech(workbench& bench, const media& source) {
  const auto& file = bench.order.subtitles.file;
  file.empty() ? read_subtitle_track(bench, source) : read_subtitle_file(bench, file);
}

void make_timeline(workbench& bench, const media& source) {
  try {
    find_speech(bench, source);
  } catch (const failure& failed) {
    bench.add_note("No speech is shown. " + failed.message);
  }
  if (!source.all("video").empty()) {
    extract_frames(bench, source);
    if (!bench.order.ocr_language.empty()) read_frames(bench);
  }
  merge_timeline(bench);
}

void work_on_media(workbench& bench) {
  const auto source = probe(bench);
  set_if_present(bench.result, "duration_seconds", source.seconds);
  switch (bench.order.operation) {
    case operation::probe:
      return bench.result.update({{"container", source.container}, {"streams", source.streams}});
    case operation::audio:
      return extract_audio(bench, source);
    case operation::transcript:
      return find_speech(bench, source);
    case operation::timeline:
      return make_timeline(bench, source);
    default:
      return extract_frames(bench, source);
  }
}

void carry_out(workbench& bench) {
  const auto& order = bench.order;
  if (order.kind == input_kind::url) return download(bench);
  if (order.kind == input_kind::media) work_on_media(bench);
  if (order.kind == input_kind::subtitles) read_subtitle_file(bench, order.input);
  if (order.kind == input_kind::frames) copy_frames(bench);
  if (!order.ocr_language.empty() && order.operation != operation::timeline) read_frames(bench);
  if (order.kind == input_kind::frames) return;
  report_progress("Hashing the input");
  bench.result["input"] = facts_of_file(order.input);
}

int run() try {
  const char* text = std::getenv(order_variable);
  if (text == nullptr)
    throw bad_input("This is a part of `bulkhead tool serve-mcp`, and not for use by hand.");
  auto asked = json::parse(text).get<order>();
  if (asked.kind != input_kind::url) asked.input = os::path_meant(asked.input);
  asked.subtitles.file = os::path_meant(asked.subtitles.file);
  workbench bench{std::move(asked)};
  // A download has no sandbox, and the folder is in a root where others can write.
  const auto staging =
      os::open_without_links(AT_FDCWD, bench.order.staging, O_RDONLY | O_DIRECTORY, 0);
  if (!staging) os::throw_errno("the staging folder");
  os::checked(::fchdir(staging.get()), "the staging folder");
  carry_out(bench);
  write_new_file("result.new", to_line(bench.result) + '\n');
  std::filesystem::rename("result.new", result_file);
  return 0;
} catch (const std::exception& error) {
  const auto* failed = dynamic_cast<const failure*>(&error);
  report_progress(fmt::format(
      "{}: {}", name_of(failed != nullptr ? failed->kind : error_class::io_failed), error.what()));
  return 1;
}

}  // namespace
}  // namespace bulkhead::video

int main() {
  ::_exit(bulkhead::video::run());  // A leak checker cannot run in the sandbox.
}
