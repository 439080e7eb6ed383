#include "storage/fault_guard.hpp"

#include <csignal>
#include <mutex>

namespace bulkhead {
namespace {

thread_local sigjmp_buf* volatile active_return_point = nullptr;
struct sigaction earlier_on_bus;
struct sigaction earlier_on_segv;

void on_fault(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code > 0) fault_guard::trip();
  // Not ours, so it is for whatever was there before.
  ::sigaction(signal, signal == SIGBUS ? &earlier_on_bus : &earlier_on_segv, nullptr);
  if (info->si_code <= 0) ::raise(signal);  // A real fault happens again by itself.
}

void catch_faults() {
  struct sigaction action {};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;  // The jump does not restore the signal mask.
  ::sigaction(SIGBUS, &action, &earlier_on_bus);
  ::sigaction(SIGSEGV, &action, &earlier_on_segv);
}

}  // namespace

fault_guard::fault_guard() {
  static std::once_flag installed;
  std::call_once(installed, catch_faults);
  active_return_point = &return_point_;
}

fault_guard::~fault_guard() {
  active_return_point = nullptr;
}

void fault_guard::trip() {
  if (active_return_point != nullptr) ::siglongjmp(*active_return_point, 1);
}

}  // namespace bulkhead
