#include "keeper/program/screen_link.hpp"

#include "base/path.hpp"
#include "base/process.hpp"

namespace bulkhead::os {
namespace {

constexpr milliseconds patience{2500};
constexpr milliseconds rest_after_failure{1000};

}  // namespace

std::string screen_link::show(std::string_view output) {
  const auto reply = ask(record{"output"}.add("bytes", output));
  return reply ? reply->optional_text("bytes").value_or("") : "";
}

terminal_view screen_link::look(row_form form) {
  const auto reply = ask(look_request(form));
  return {reply ? read_view(*reply).screen : std::nullopt, failed_at_.has_value()};
}

void screen_link::resize(terminal_size size) {
  ask(resize_request(size_ = size));
}

void screen_link::start() {
  auto ends = make_socket_pair();
  const auto program =
      joined(folder_of(link_target("/proc/self/exe").value_or("/")), screen_program);
  // What is below a keeper is taken for the command's.
  run_as_orphan([&] {
    spawn({program,
           {screen_program, std::to_string(size_.rows), std::to_string(size_.cols)},
           {},
           std::vector(3, ends.second.get()),
           spawn_request::new_session});
  });
  emulator_ = record_channel{std::move(ends.first)};
}

std::optional<record> screen_link::ask(const record& request) {
  if (!emulator_ && failed_at_ && elapsed_since(*failed_at_) < rest_after_failure)
    return std::nullopt;
  try {
    if (!emulator_) start();
    emulator_.send(request);
    while (is_readable(emulator_.fd(), patience) && emulator_.fill()) {
      if (auto reply = emulator_.take()) return reply;
    }
  } catch (const std::runtime_error&) {
    // A screen is not worth the job.
  }
  emulator_ = {};
  failed_at_ = steady_clock::now();
  return std::nullopt;
}

}  // namespace bulkhead::os
