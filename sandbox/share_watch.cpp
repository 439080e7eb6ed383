#include "sandbox/share_watch.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

namespace bulkhead::os {
namespace {

using std::to_string;

constexpr milliseconds shortest_interval{100};
constexpr milliseconds longest_interval{1000};  // While nothing uses any CPU time.
constexpr milliseconds between_reports{1000};
constexpr int rest_per_sample = 20;

/// A command is heavy while it takes this much of a core, or its threads queue for one.
constexpr double heavy_load = 0.5;

/// Each step weighs a fifth less. So `count` of them weigh as much as one does at the first, which
/// is a tenth of what a neighbour's short command does.
int niceness_for(std::size_t count) {
  return std::min(19, 10 + static_cast<int>(std::lround(
                               std::log(static_cast<double>(std::max<std::size_t>(count, 1))) /
                               std::log(1.25))));
}

/// Where the kernel shares the CPU between sessions first. It takes few such writes a second.
bool slow_session(pid_t member, int niceness) {
  const descriptor group{::open(("/proc/" + to_string(member) + "/autogroup").c_str(), O_WRONLY)};
  const auto text = to_string(niceness);
  return ::write(group.get(), text.data(), text.size()) > 0;
}

}  // namespace

record share_watch::message(const char* kind, const machine_share& share) {
  return record{kind}.add("memory_bytes", share.memory_bytes).add("processes", share.processes);
}

void share_watch::set_share(const record& message) {
  share_ = {static_cast<std::uint64_t>(message.number("memory_bytes")),
            static_cast<std::uint64_t>(message.number("processes"))};
}

void share_watch::begin(const record_channel& keeper, pid_t warden) {
  if (commands_.empty()) sampled_at_ = steady_clock::now();
  interval_ = shortest_interval;
  commands_[&keeper] = {warden};
}

int share_watch::time_to_sample_ms() const {
  if (commands_.empty()) return -1;
  return static_cast<int>(
      std::max(interval_ - elapsed_since(sampled_at_), milliseconds{0}).count());
}

void share_watch::sample_if_due() {
  if (time_to_sample_ms() != 0) return;
  const auto start = steady_clock::now();
  const bool is_active = survey(start - sampled_at_);
  report();
  judge_processes();
  judge_memory();
  slow_heavy_commands();
  const auto rest = std::max(elapsed_since(start) * rest_per_sample,
                             is_active ? shortest_interval : 2 * interval_);
  interval_ = std::min(rest, longest_interval);
  sampled_at_ = steady_clock::now();
}

/// Whether any command has done anything.
bool share_watch::survey(steady_clock::duration since_last) {
  const auto all = all_processes();
  const auto heavy_ticks = heavy_load * std::chrono::duration<double>{since_last}.count() *
                           static_cast<double>(::sysconf(_SC_CLK_TCK));
  bool is_active = false;
  for (auto& [keeper, each] : commands_) {
    const auto count_before = each.tree.size();
    each.tree = tree_below(each.warden, all);
    const auto ticks =
        read_entry(each.warden).value_or(process_entry{}).cpu_ticks +
        total(each.tree, [](const process_entry& process) { return process.cpu_ticks; });
    const auto spent = each.ticks < 0 ? 0 : ticks - each.ticks;
    const bool works = std::ranges::any_of(each.tree, &process_entry::is_working);
    is_active |= spent != 0 || works || count_before != each.tree.size();
    each.is_heavy =
        static_cast<double>(spent) >= heavy_ticks / static_cast<double>(commands_.size()) &&
        spent > 1;
    each.ticks = ticks;
  }
  return is_active;
}

template <class Measure>
void share_watch::stop_largest(Measure measure, const breach& found) {
  const auto largest = std::ranges::max_element(
      commands_, {}, [&](const auto& each) { return measure(each.second.tree); });
  largest->first->send(
      record{"over_share"}.add("limit", found.limit).add("explanation", found.explanation));
  commands_.erase(largest);
}

void share_watch::judge_processes() {
  std::uint64_t count = 0;
  for (const auto& [keeper, each] : commands_) count += each.tree.size();
  if (count <= share_.processes) return;
  stop_largest(
      [](const auto& tree) { return tree.size(); },
      {"processes", "this tenant's commands had " + to_string(count) +
                        " processes, and limits.max_processes is " + to_string(share_.processes)});
}

void share_watch::judge_memory() {
  const auto of_all = [this](auto measure) {
    std::uint64_t bytes = 0;
    for (const auto& [keeper, each] : commands_) bytes += total(each.tree, measure);
    return bytes;
  };
  // The exact figure is taken only when the rough one is too high, or higher than ever.
  const auto resident = of_all(resident_bytes);
  if (resident <= std::min(share_.memory_bytes, peak_resident_bytes_ + peak_resident_bytes_ / 16))
    return;
  peak_resident_bytes_ = resident;
  const auto bytes = of_all(owned_bytes);
  has_new_peak_ |= bytes > peak_bytes_;
  peak_bytes_ = std::max(peak_bytes_, bytes);
  report();
  // Twice, since a fork that ends during one pass leaves its share to those counted after it.
  if (bytes <= share_.memory_bytes || of_all(owned_bytes) <= share_.memory_bytes) return;
  stop_largest([](const auto& tree) { return total(tree, resident_bytes); },
               {"memory", "this tenant's commands used " + to_string(bytes) +
                              " bytes of memory, and limits.max_memory_bytes is " +
                              to_string(share_.memory_bytes)});
}

void share_watch::slow_heavy_commands() {
  std::vector<pid_t> threads;
  std::set<pid_t> sessions;
  std::size_t working = 0;
  for (const auto& [keeper, each] : commands_) {
    for (const auto& process : each.is_heavy ? each.tree : std::vector<process_entry>{}) {
      sessions.insert(process.session);
      for (const pid_t thread : threads_of(process.pid)) {
        threads.push_back(thread);
        if (read_entry(thread).value_or(process_entry{}).is_working) ++working;
      }
    }
  }
  for (const pid_t thread : threads)
    ::setpriority(PRIO_PROCESS, static_cast<id_t>(thread), niceness_for(working));
  for (auto& [keeper, each] : commands_) {
    for (const auto& process : each.is_heavy ? each.tree : std::vector<process_entry>{}) {
      if (each.slowed_sessions.contains(process.session) ||
          !slow_session(process.pid, niceness_for(sessions.size())))
        continue;
      if (each.slowed_sessions.empty()) keeper->send(record{"slowed"});
      each.slowed_sessions.insert(process.session);
    }
  }
}

void share_watch::report() {
  if (!has_new_peak_ && elapsed_since(reported_at_) < between_reports) return;
  reported_at_ = steady_clock::now();
  for (auto& [keeper, each] : commands_) {
    if (std::exchange(each.reported_ticks, each.ticks) == each.ticks && !has_new_peak_) continue;
    keeper->send(record{"used"}.add("ticks", each.ticks).add("peak_memory_bytes", peak_bytes_));
    has_new_peak_ = false;
  }
}

}  // namespace bulkhead::os
