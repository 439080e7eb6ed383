#include "storage/exit_on_fault.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <mutex>

#include "base/descriptor.hpp"
#include "base/failure.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view prefix = "bulkhead: ";

thread_local const std::string* volatile active_words = nullptr;
struct sigaction earlier_on_bus;
struct sigaction earlier_on_segv;

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code > 0) exit_on_fault::trip();
  // Not ours, so it is for whatever was there before.
  ::sigaction(signal, signal == SIGBUS ? &earlier_on_bus : &earlier_on_segv, nullptr);
  if (info->si_code <= 0) ::raise(signal);  // A real fault happens again by itself.
}

void catch_faults() {
  struct sigaction action {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGBUS, &action, &earlier_on_bus);
  ::sigaction(SIGSEGV, &action, &earlier_on_segv);
}

}  // namespace

exit_on_fault::exit_on_fault(const std::string& last_words) {
  static std::once_flag installed;
  std::call_once(installed, catch_faults);
  active_words = &last_words;
}

exit_on_fault::~exit_on_fault() {
  active_words = nullptr;
}

void exit_on_fault::trip() {
  const std::string* words = active_words;
  if (words == nullptr) return;
  for (const auto part : {prefix, std::string_view{*words}, std::string_view{"\n"}}) {
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, part.data(), part.size());
  }
  ::_exit(1);
}

void require_no_fault(const std::function<void()>& action) {
  const auto errors = os::memory_file();
  const pid_t child = os::checked(::fork(), "fork");
  if (child == 0) {
    ::dup2(errors.get(), STDERR_FILENO);
    try {
      action();
    } catch (const std::exception&) {
      // The parent meets the same.
    }
    ::_exit(0);
  }
  TEMP_FAILURE_RETRY(::waitpid(child, nullptr, 0));
  constexpr std::size_t max_bytes = 8192;
  const auto said = os::read_at(errors.get(), prefix.size(), max_bytes);
  if (!said.empty()) throw failure{error_class::storage_failed, said.substr(0, said.size() - 1)};
}

}  // namespace bulkhead
