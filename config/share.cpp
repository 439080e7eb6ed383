#include "config/share.hpp"

#include <unistd.h>

namespace bulkhead {
namespace {

constexpr std::uint64_t parts = 4;
constexpr std::uint64_t default_processes = 1024;

}  // namespace

machine_share share_of(const settings& resolved) {
  const auto memory =
      static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  std::error_code unknown;  // The capacity is then the greatest number.
  const auto disk = std::filesystem::space(resolved.roots.front(), unknown).capacity;
  const auto& limits = resolved.limits;
  return {limits.each_command.memory_bytes.value_or(memory / parts),
          limits.each_command.processes.value_or(default_processes),
          limits.max_disk_bytes.value_or(
              disk > 0 ? std::min<std::uint64_t>(disk / parts, huge_bytes) : huge_bytes)};
}

json limits_on_work(const settings& resolved) {
  const auto& limits = resolved.limits;
  json fields{{"max_concurrent", limits.max_concurrent},
              {"mailbox", limits.mailbox},
              {"max_waiters", limits.max_waiters},
              {"max_queue_ms", limits.max_queue.count()},
              {"client_deadline_ms", limits.client_deadline.count()},
              {"max_request_bytes", limits.max_request_bytes}};
  const auto& each = limits.each_command;
  set_if_present(fields, "max_memory_bytes", each.memory_bytes);
  set_if_present(fields, "max_processes", each.processes);
  if (each.cpu_time) fields["max_cpu_ms"] = each.cpu_time->count();
  if (resolved.is_tenant) {
    const auto share = share_of(resolved);
    fields.update({{"max_memory_bytes", share.memory_bytes},
                   {"max_processes", share.processes},
                   {"max_disk_bytes", share.disk_bytes}});
  }
  return fields;
}

}  // namespace bulkhead
