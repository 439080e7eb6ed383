#include "keeper/program/meter.hpp"

#include <sys/times.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "keeper/program/free_memory.hpp"

namespace bulkhead::os {
namespace {

constexpr milliseconds shortest_interval{100};
constexpr milliseconds longest_interval{1000};
constexpr int rest_per_sample = 50;  // Between those bounds, sampling takes 2% of a core.

std::uint64_t oom_kills() {
  return number_after("\noom_kill", read_if_exists("/proc/vmstat").value_or("")).value_or(0);
}

std::int64_t ticks_of_reaped() {
  tms own{};
  ::times(&own);
  return own.tms_cutime + own.tms_cstime;
}

milliseconds cpu_time_of(const std::vector<process_entry>& tree, std::int64_t earlier_ticks) {
  const auto ticks = ticks_of_reaped() - earlier_ticks +
                     total(tree, [](const process_entry& process) { return process.cpu_ticks; });
  return milliseconds{ticks * 1000 / ::sysconf(_SC_CLK_TCK)};
}

}  // namespace

void meter::note_start() {
  earlier_oom_kills_ = oom_kills();
}

meter::meter(const resource_limits& limits, pid_t warden)
    : limits_(limits), own_processes_(warden != 0 ? 1 : 0), earlier_ticks_(ticks_of_reaped()) {
  if (limits.cpu_time && warden != 0)
    earlier_ticks_ += read_entry(warden).value_or(process_entry{}).cpu_ticks;
  if (limits.any()) next_sample_ = steady_clock::now() + shortest_interval;
}

std::optional<breach> meter::sample() {
  const auto start = steady_clock::now();
  auto found = judge(find_tree());
  const auto now = steady_clock::now();
  next_sample_ = now + std::clamp<steady_clock::duration>((now - start) * rest_per_sample,
                                                          shortest_interval, longest_interval);
  if (found) next_sample_.reset();
  return found;
}

std::optional<breach> meter::blame_for_kill(std::uint64_t peak_memory_bytes) const {
  // The kernel counts its kills, but names the victims only to root. If this was one, no memory was
  // left a moment ago: so what is free now is what it gave back, and at most as much from others.
  if (oom_kills() == earlier_oom_kills_ || free_memory_bytes() > 2 * peak_memory_bytes)
    return std::nullopt;
  return breach{"memory", "the kernel ran out of memory and killed it, at " +
                              std::to_string(peak_memory_bytes) + " bytes"};
}

std::vector<process_entry> meter::find_tree() {
  std::vector<std::pair<pid_t, ino_t>> strangers;
  std::vector<std::pair<pid_t, ino_t>> unknown;
  std::vector<process_entry> candidates;
  for (const auto& listed : all_pids()) {
    if (std::binary_search(strangers_.begin(), strangers_.end(), listed)) {
      strangers.push_back(listed);
    } else if (const auto entry = read_entry(listed.first)) {
      unknown.push_back(listed);
      candidates.push_back(*entry);
    }
  }
  // Only by a parent that is known to be one: a process whose parent just died may yet be ours.
  std::set<pid_t> outside{0};
  for (const auto& [pid, inode] : strangers) outside.insert(pid);
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const auto& process = candidates[index];
    if (process.pid == ::getpid() || !outside.contains(process.parent)) continue;
    outside.insert(process.pid);
    strangers.push_back(unknown[index]);
  }
  std::sort(strangers.begin(), strangers.end());
  strangers_ = std::move(strangers);
  return tree_below(::getpid(), candidates);
}

std::optional<breach> meter::judge(const std::vector<process_entry>& tree) const {
  using std::to_string;
  if (const auto most = limits_.processes; most && tree.size() > *most + own_processes_) {
    return breach{"processes", "it had " + to_string(tree.size() - own_processes_) +
                                   " processes, and limits.max_processes is " + to_string(*most)};
  }
  // The exact figure walks page tables, so it is taken only when the rough one is too high.
  if (const auto most = limits_.memory_bytes; most && total(tree, resident_bytes) > *most) {
    // Twice, since a fork that ends during one pass leaves its share to those counted after it.
    if (const auto bytes = total(tree, owned_bytes);
        bytes > *most && total(tree, owned_bytes) > *most) {
      return breach{"memory", "it used " + to_string(bytes) +
                                  " bytes of memory, and limits.max_memory_bytes is " +
                                  to_string(*most)};
    }
  }
  if (const auto most = limits_.cpu_time) {
    if (const auto time = cpu_time_of(tree, earlier_ticks_); time > *most) {
      return breach{"cpu_time", "it used " + to_string(time.count()) +
                                    " ms of CPU time, and limits.max_cpu_ms is " +
                                    to_string(most->count())};
    }
  }
  return std::nullopt;
}

expendable_children::expendable_children()
    : score_(open_file("/proc/self/oom_score_adj", O_RDWR)), own_score_(read_to_end(score_.get())) {
  [[maybe_unused]] const auto written = ::write(score_.get(), "1000", 4);
}

expendable_children::~expendable_children() {
  [[maybe_unused]] const auto written = ::write(score_.get(), own_score_.data(), own_score_.size());
}

}  // namespace bulkhead::os
