#include "keeper/program/free_memory.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <system_error>

#include "base/path.hpp"
#include "base/process.hpp"

namespace bulkhead::os {
namespace {

constexpr auto unlimited = std::numeric_limits<std::uint64_t>::max();

struct cgroup_version {
  std::string_view label;  // What stands before our group in /proc/self/cgroup.
  const char* mount;
  const char* limit_file;
  std::array<std::string_view, 2> lasting;  // In memory.stat: what the kernel cannot just drop.
};

constexpr std::array cgroup_versions{
    cgroup_version{"\n0::", "/sys/fs/cgroup", "memory.max", {"\nanon ", "\nshmem "}},
    cgroup_version{":memory:",
                   "/sys/fs/cgroup/memory",
                   "memory.limit_in_bytes",
                   {"\ntotal_rss ", "\ntotal_shmem "}}};

std::string text_of(const std::string& path) try {
  return read_if_exists(path).value_or("");
} catch (const std::system_error&) {
  return {};
}

std::uint64_t left_in(const std::string& folder, const cgroup_version& version) {
  const auto limit = number_after("", text_of(joined(folder, version.limit_file))).value_or(0);
  if (limit == 0) return unlimited;
  const auto figures = '\n' + text_of(joined(folder, "memory.stat"));
  std::uint64_t used = 0;
  for (const auto label : version.lasting) used += number_after(label, figures).value_or(0);
  return limit - std::min(used, limit);
}

}  // namespace

std::uint64_t free_memory_bytes() {
  const auto available_kib = number_after("MemAvailable:", text_of("/proc/meminfo"));
  auto least = available_kib ? *available_kib * 1024 : unlimited;
  const auto groups = '\n' + read_proc(::getpid(), "cgroup");
  for (const auto& version : cgroup_versions) {
    const auto line = groups.find(version.label);
    if (line == std::string::npos) continue;
    const auto start = line + version.label.size();
    auto group = groups.substr(start, groups.find('\n', start) - start) + '/';
    for (auto slash = group.rfind('/'); slash != std::string::npos; slash = group.rfind('/')) {
      group.resize(slash);
      least = std::min(least, left_in(version.mount + group, version));
    }
  }
  return least;
}

}  // namespace bulkhead::os
