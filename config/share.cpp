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

}  // namespace bulkhead
