#include "tools/jobs/activity.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "tools/jobs/terminal/polling.hpp"

namespace bulkhead {
namespace {

/// A job that has printed this lately is busy, though it sleeps just now.
constexpr milliseconds recent_output{1000};
constexpr std::size_t max_threads = 4096;

struct survey {
  std::size_t threads = 0;
  std::int64_t cpu_ticks = 0;
  bool works = false;
  bool foreground_works = false;
  std::vector<pid_t> foreground_threads;
};

std::vector<pid_t> children_of(pid_t thread) {
  const auto list = os::read_proc(thread, fmt::format("task/{}/children", thread).c_str());
  std::vector<pid_t> children;
  re2::StringPiece rest{list};
  static const RE2 number{R"((\d+) )"};
  for (pid_t child = 0; RE2::Consume(&rest, number, &child);) children.push_back(child);
  return children;
}

survey survey_below(pid_t keeper, bool has_warden, pid_t foreground_group) {
  survey found;
  auto processes = children_of(keeper);
  for (std::size_t next = 0; next < processes.size() && found.threads < max_threads; ++next) {
    const auto process = os::read_entry(processes[next]);
    if (!process) continue;
    // A warden's time includes that of earlier commands, but its work is this one's.
    const bool is_warden = has_warden && process->parent == keeper;
    if (!is_warden) found.cpu_ticks += process->cpu_ticks;
    const bool is_in_foreground = process->group == foreground_group;
    for (const pid_t thread : os::threads_of(process->pid)) {
      const bool works = os::read_entry(thread).value_or(os::process_entry{}).is_working;
      ++found.threads;
      found.works |= works;
      found.foreground_works |= works && (is_in_foreground || is_warden);
      if (is_in_foreground) found.foreground_threads.push_back(thread);
      std::ranges::copy(children_of(thread), std::back_inserter(processes));
    }
  }
  return found;
}

/// Where what it polls for cannot be seen, a terminal that passes on single keys is the likely
/// thing.
bool waits_for_input(const os::terminal_view& terminal, const survey& found) {
  if (terminal.has_unread_input || found.foreground_works) return false;
  return terminal.has_reader || std::ranges::any_of(found.foreground_threads, [&](pid_t thread) {
           const auto polls = polls_terminal(thread);
           return polls ? *polls : !terminal.is_line_buffered && is_in_poll(thread);
         });
}

}  // namespace

std::optional<job_activity> activity_of(const job& subject, const os::job_folder& folder,
                                        const std::optional<os::terminal_view>& terminal) {
  if (subject.state != job_state::running || subject.placement) return std::nullopt;
  const auto marker = folder.inspect().marker;
  if (!marker || !os::open_process(marker->keeper)) return std::nullopt;
  const auto found = survey_below(marker->keeper.pid, subject.is_sandboxed,
                                  terminal ? terminal->foreground_group : -1);
  if (found.threads == 0) return std::nullopt;
  const os::log_reader log{folder.path()};
  job_activity doing{
      job_activity::idle, milliseconds{found.cpu_ticks * 1000 / ::sysconf(_SC_CLK_TCK)},
      std::max(wall_clock_now() - std::max(log.written_at(), marker->started_at), milliseconds{0})};
  if (found.works || (log.end() > 0 && doing.quiet_time < recent_output))
    doing.kind = job_activity::busy;
  if (terminal && waits_for_input(*terminal, found)) doing.kind = job_activity::waiting;
  return doing;
}

std::string_view activity_text(const job_activity& doing) {
  return std::array{"busy", "idle", "waiting for input"}.at(doing.kind);
}

void set_activity(json& fields, const job_activity& doing) {
  fields["activity"] = std::array{"busy", "idle", "waiting"}.at(doing.kind);
}

void add_activity(tool_result& result, const std::optional<job_activity>& doing) {
  if (!doing) return;
  set_activity(result.structured, *doing);
  result.structured.update(
      {{"cpu_ms", doing->cpu_time.count()}, {"quiet_ms", doing->quiet_time.count()}});
  result.text += fmt::format("\n[{}; CPU time {}, no output for {}]", activity_text(*doing),
                             readable(doing->cpu_time), readable(doing->quiet_time));
}

json with_activity(json fields) {
  fields.update(
      schema::fields({{"activity", "string"}, {"cpu_ms", "integer"}, {"quiet_ms", "integer"}}));
  return fields;
}

}  // namespace bulkhead
