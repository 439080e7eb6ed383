#include "keeper/program/inherited_state.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "base/process.hpp"

namespace bulkhead::os {

std::string inherited_state() {
  constexpr int of_one_process = 1;  // IOPRIO_WHO_PROCESS
  std::array<char, 128> scheduling{};
  std::array<char, 1024> processors{};
  ::syscall(SYS_sched_getattr, 0, scheduling.data(), scheduling.size(), 0);
  ::syscall(SYS_sched_getaffinity, 0, processors.size(), processors.data());
  auto state = std::to_string(::syscall(SYS_ioprio_get, of_one_process, 0));
  state.append(scheduling.data(), scheduling.size()).append(processors.data(), processors.size());
  for (const char* file :
       {"limits", "cgroup", "autogroup", "oom_score_adj", "coredump_filter", "timerslack_ns"}) {
    state += read_proc(::getpid(), file);
  }
  return state;
}

}  // namespace bulkhead::os
