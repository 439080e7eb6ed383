#include "tools/files/picture/picture.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "base/process.hpp"
#include "base/record.hpp"
#include "config/launching.hpp"

namespace bulkhead::picture {
namespace {

/// Anthropic's API takes 5 MB, counted in base 64.
constexpr std::size_t max_sent_bytes = 3'750'000;

/// What an answer holds besides its copy of the image.
constexpr std::size_t max_fields_bytes = 4096;

/// A decoder that its image has taken over could write without end.
std::string read_up_to(const os::descriptor& pipe, std::size_t limit) {
  std::string bytes(limit, '\0');
  std::size_t filled = 0;
  while (const auto size = os::checked(
             TEMP_FAILURE_RETRY(::read(pipe.get(), bytes.data() + filled, limit - filled)), "read"))
    filled += static_cast<std::size_t>(size);
  bytes.resize(filled);
  return bytes;
}

/// What the worker wrote. It is killed if the caller stops.
std::string run_worker(const image& file, const settings& chosen, const std::stop_token& stop) {
  const auto program = installed_helper("bulkhead-picture");
  const auto max_bytes = std::min(chosen.files.max_image_bytes, max_sent_bytes);
  const auto max_memory = chosen.limits.each_command.memory_bytes.value_or(0);
  auto answer = os::make_pipe();
  const auto worker = os::read_entry(os::spawn(
      {.program = program,
       .argv = {program, file.mime_type, std::to_string(max_bytes), std::to_string(max_memory)},
       .descriptors = {os::memory_file(file.bytes).get(), answer.write.get(),
                       os::open_file("/dev/null", O_WRONLY).get()}}));
  answer.write = {};
  const std::stop_callback on_stop{stop, [&] {
                                     if (worker) os::send_signal(*worker, SIGKILL);
                                   }};
  return read_up_to(answer.read, max_bytes + max_fields_bytes);
}

}  // namespace

shown_image fit_for_models(const image& file, const settings& chosen, const std::stop_token& stop) {
  const auto written = run_worker(file, chosen, stop);
  std::string_view rest = written;
  const auto answer = os::record::take(rest);
  if (!answer || answer->kind() != "picture") {
    throw failure{
        error_class::invalid_argument,
        fmt::format("This {} is not shown: {}.", file.mime_type,
                    answer ? answer->text("cause") : "its decoder crashed or ran too long")};
  }
  shown_image shown{file, answer->number("width"), answer->number("height")};
  if (const auto copy = answer->optional_text("copy")) {
    shown.image = {answer->text("type"), *copy};
    shown.change = answer->text("change");
  }
  return shown;
}

}  // namespace bulkhead::picture
