// bulkhead-video: carries out one order of the Tool Hub. See order.hpp.
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/descriptor.hpp"
#include "base/names.hpp"
#include "features/video/program/steps.hpp"
#include "messages/confinement.hpp"

namespace bulkhead::video {
namespace {

void find_speech(work_context& work, const media& source) {
  const auto& file = work.order.subtitles.file;
  file.empty() ? read_subtitle_track(work, source) : read_subtitle_file(work, file);
}

void make_timeline(work_context& work, const media& source) {
  try {
    find_speech(work, source);
  } catch (const failure& failed) {
    work.add_note("No speech is shown. " + failed.message);
  }
  if (!source.all("video").empty()) {
    extract_frames(work, source);
    if (!work.order.ocr_language.empty()) read_frames(work);
  }
  merge_timeline(work);
}

void work_on_media(work_context& work) {
  const auto source = probe(work);
  set_if_present(work.result, "duration_seconds", source.seconds);
  switch (work.order.operation) {
    case operation::probe:
      return work.result.update({{"container", source.container}, {"streams", source.streams}});
    case operation::audio:
      return extract_audio(work, source);
    case operation::transcript:
      return find_speech(work, source);
    case operation::timeline:
      return make_timeline(work, source);
    default:
      return extract_frames(work, source);
  }
}

void carry_out(work_context& work) {
  const auto& order = work.order;
  if (order.kind == input_kind::url) return download(work);
  if (order.kind == input_kind::media) work_on_media(work);
  if (order.kind == input_kind::subtitles) read_subtitle_file(work, order.input);
  if (order.kind == input_kind::frames) copy_frames(work);
  if (!order.ocr_language.empty() && order.operation != operation::timeline) read_frames(work);
  if (order.kind == input_kind::frames) return;
  report_progress("Hashing the input");
  work.result["input"] = facts_of_file(order.input);
}

int run() try {
  const char* text = std::getenv(order_variable);
  if (text == nullptr)
    throw bad_input("This is a part of `bulkhead tool serve-mcp`, and not for use by hand.");
  auto asked = json::parse(text).get<order>();
  if (asked.kind != input_kind::url) asked.input = os::path_meant(asked.input);
  asked.subtitles.file = os::path_meant(asked.subtitles.file);
  work_context work{std::move(asked)};
  // A download has no sandbox, and the folder is in a root where others can write.
  // In a sandbox nobody can swap it, and there is no `openat2`.
  const auto staging =
      std::getenv(sandbox_variable) != nullptr
          ? os::open_file(work.order.staging, O_RDONLY | O_DIRECTORY)
          : os::open_without_links(AT_FDCWD, work.order.staging, O_RDONLY | O_DIRECTORY, 0);
  if (!staging) os::throw_errno("the staging folder");
  os::checked(::fchdir(staging.get()), "the staging folder");
  carry_out(work);
  write_new_file("result.new", to_line(work.result) + '\n');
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
