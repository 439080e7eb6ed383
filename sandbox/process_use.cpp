#include "sandbox/process_use.hpp"

#include <unistd.h>

namespace bulkhead::os {
namespace {

/// Once its first thread has exited, a process shows its memory only under another.
std::optional<process_entry> showing_memory(const process_entry& process) {
  if (process.resident_pages > 0 || process.has_exited) return process;
  for (const pid_t id : threads_of(process.pid)) {
    const auto thread = read_entry(id);
    if (thread && thread->resident_pages > 0) return thread;
  }
  return std::nullopt;
}

}  // namespace

std::uint64_t resident_bytes(const process_entry& process) {
  const auto shown = showing_memory(process);
  return shown ? shown->resident_pages * static_cast<std::uint64_t>(::getpagesize()) : 0;
}

std::uint64_t owned_bytes(const process_entry& process) {
  const auto totals = read_proc(showing_memory(process).value_or(process).pid, "smaps_rollup");
  const auto anonymous = number_after("Pss_Anon:", totals);
  if (anonymous) return (*anonymous + number_after("Pss_Shmem:", totals).value_or(0)) * 1024;
  const auto now = read_entry(process.pid);  // It has ended, or hides its memory.
  return now ? resident_bytes(*now) : 0;
}

}  // namespace bulkhead::os
