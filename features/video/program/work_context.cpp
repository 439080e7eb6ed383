#include "features/video/program/work_context.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "base/child.hpp"
#include "base/file_digest.hpp"
#include "base/utf8.hpp"
#include "tools/files/disk/roots.hpp"

namespace bulkhead::video {

program_output work_context::run(const std::string& program, std::vector<std::string> arguments,
                                 const std::function<void()>& meanwhile) const {
  const os::output_capture output;
  const os::output_capture errors;
  arguments.insert(arguments.begin(), order.programs.at(program));
  os::child running{
      {.program = arguments.front(),
       .argv = arguments,
       .env = {"LC_ALL=C.UTF-8", "OMP_THREAD_LIMIT=1"},  // More threads slow tesseract down.
       .descriptors = {STDIN_FILENO, output.fd(), errors.fd()}}};
  std::optional<int> status;
  while (!(status = running.await_exit(milliseconds{500}))) {
    if (meanwhile) meanwhile();
  }
  const auto said = boost::trim_copy(errors.text());
  auto complaint = abbreviated(said.substr(said.rfind('\n') + 1), 300);
  boost::erase_first(complaint, fmt::format("{}: ", input_name));
  if (status == 0) return {output.text(), std::move(complaint)};
  throw failure{error_class::io_failed,
                fmt::format("{} ended with status {}, saying: {}", program, *status, complaint)};
}

void work_context::add_artifact(const std::string& name, const std::string& type) {
  result["artifacts"].emplace_back(facts_of_file(name)).update({{"path", name}, {"type", type}});
}

void work_context::write_artifact(const std::string& name, const std::string& type,
                                  std::string_view bytes) {
  write_new_file(name, bytes);
  add_artifact(name, type);
}

void report_progress(std::string_view step) {
  constexpr std::size_t max_step_bytes = 4000;  // The server reads only the last 4 KiB.
  os::write_all(STDOUT_FILENO, abbreviated(printable(step), max_step_bytes) + '\n');
}

json facts_of_file(const std::string& path) {
  const auto file = os::open_file(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  return {{"size", os::status_of(file.get()).st_size}, {"sha256", os::sha256_of(file.get())}};
}

void write_new_file(const std::string& name, std::string_view bytes) {
  os::write_all(os::open_file(name, O_WRONLY | O_CREAT | O_EXCL).get(), bytes, name);
}

failure bad_input(std::string message) {
  return {error_class::invalid_argument, std::move(message)};
}

}  // namespace bulkhead::video
