#include "base/child.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <boost/algorithm/string/trim.hpp>
#include <csignal>

namespace bulkhead::os {
namespace {

pid_t spawn_to_be_awaited(const spawn_request& request) {
  std::signal(SIGCHLD, SIG_DFL);
  return spawn(request);
}

}  // namespace

std::vector<std::string> current_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

bool await_readable(int fd, steady_clock::time_point deadline) {
  const auto left = std::chrono::ceil<milliseconds>(deadline - steady_clock::now()).count();
  pollfd wanted{fd, POLLIN, 0};
  return left > 0 && checked(::poll(&wanted, 1, static_cast<int>(left)), "waiting") > 0;
}

output_capture::output_capture() : file_(memory_file()) {
  checked(::fcntl(fd(), F_SETFL, O_APPEND), "fcntl");
}

std::string output_capture::text() const {
  return read_at(fd(), 0, std::size_t{1} << 20);
}

child::child(const spawn_request& request)
    : pid_(spawn_to_be_awaited(request)),
      handle_(static_cast<int>(checked(::syscall(SYS_pidfd_open, pid_, 0), "pidfd_open"))) {}

child::~child() {
  if (status_) return;
  ::kill(-pid_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void child::send_signal(int signal) const {
  if (!status_) ::kill(pid_, signal);
}

std::optional<int> child::await_exit(milliseconds patience) {
  if (!status_ && await_readable(handle_.get(), steady_clock::now() + patience)) {
    int status = 0;
    checked(::waitpid(pid_, &status, 0), "waitpid");
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return status_;
}

program_result run_program(const std::vector<std::string>& argv, milliseconds patience) {
  const output_capture output;
  child running{
      {.program = argv.front(),
       .argv = argv,
       .env = current_environment(),
       .descriptors = {open_file("/dev/null", O_RDONLY).get(), output.fd(), output.fd()}}};
  if (const auto status = running.await_exit(patience)) {
    return {*status, boost::trim_copy(output.text())};
  }
  throw std::runtime_error{
      fmt::format("{} did not end within {}", argv.front(), readable(patience))};
}

}  // namespace bulkhead::os
