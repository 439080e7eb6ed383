#include "cli/doctor/history.hpp"

#include <algorithm>
#include <fstream>

#include "app/options.hpp"
#include "app/times.hpp"
#include "base/descriptor.hpp"
#include "base/event_log.hpp"
#include "base/json.hpp"

namespace bulkhead::cli {
namespace {

struct logged_event {
  timestamp at;
  std::string name;
  std::string tool;
  std::string call_id;
  milliseconds duration;
};

void note(occurrences& all, const logged_event& one) {
  ++all.count;
  if (!one.tool.empty()) ++all.by_tool[one.tool];
  all.longest = std::max(all.longest, one.duration);
  if (one.at < all.last_at) return;
  all.last_at = one.at;
  all.last_call_id = one.call_id;
}

/// The others only wait, or answer at once.
bool takes_slot(const std::string& tool) {
  return tool == "shell_run" || tool == "job_start" || tool == "job_list" ||
         (tool.starts_with("fs_") && !tool.starts_with("fs__"));
}

/// Reads the files of one log, which processes have written one after another.
class log_reader {
 public:
  log_reader(history& totals, const history_query& query) : totals_(totals), query_(query) {}

  void read(const std::string& file) {
    std::ifstream lines{file};
    if (!lines && errno != ENOENT) os::throw_errno(file);
    for (std::string line; std::getline(lines, line);) {
      if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
      try {
        take(json::parse(line));
      } catch (const std::exception&) {
        if (is_wanted(latest_)) ++totals_.missing_lines;
      }
    }
  }

  void finish(bool is_being_written) {
    if (!is_being_written) return abandon_open_calls();
    for (auto& [id, call] : open_) {
      call.duration = query_.now - call.at;
      note(totals_.open_calls, call);
      // That one is meant to wait.
      if (call.duration > query_.deadline && call.tool != "tasks/result") {
        note(totals_.troubles[trouble::overdue], call);
      }
    }
  }

 private:
  bool is_wanted(timestamp time) const { return !query_.since || time >= *query_.since; }

  void take(const json& fields) {
    const logged_event event{parse_time(fields.at("ts")).value(), fields.at("event"),
                             fields.value("tool", ""), fields.value("call_id", ""),
                             milliseconds{fields.value("duration_ms", std::int64_t{0})}};
    // Another process has taken this file over.
    if (event.name.ends_with("_start") && fields.contains("pid")) abandon_open_calls();
    latest_ = event.at;
    const auto& request_id = member(fields, "request_id");
    // smoke's call would pass for one that the tunnel had delivered.
    if (request_id.is_string() && request_id.get<std::string>().starts_with(smoke_id_prefix))
      return;
    // `call` and `jobs` are not servers, and Ctrl-C is how they are meant to end.
    if (event.name == "tool_start" && request_id != local_request_id) {
      open_.emplace(event.call_id, event);
    }
    const bool ends_call = event.name == "tool_end" || event.name == "tool_fail";
    if (ends_call) open_.erase(event.call_id);
    if (!is_wanted(event.at)) return;

    totals_.first_at = std::min(totals_.first_at.value_or(event.at), event.at);
    totals_.last_at = std::max(totals_.last_at.value_or(event.at), event.at);
    if (event.name == "tool_start" && takes_slot(event.tool)) {
      const auto wanted = std::ranges::count_if(
          open_, [](const auto& each) { return takes_slot(each.second.tool); });
      totals_.peak_slots_wanted =
          std::max(totals_.peak_slots_wanted, static_cast<std::uint64_t>(wanted));
    }
    totals_.missing_lines += fields.value("dropped_log_lines", std::uint64_t{0});
    if (ends_call) count_call(event, fields);
    if (event.name == "server_start") ++totals_.server_starts;
    if (query_.troubles.contains(event.name)) note(totals_.troubles[event.name], event);
  }

  void count_call(const logged_event& end, const json& fields) {
    ++totals_.calls;
    auto& tool = totals_.tools[end.tool];
    tool.durations.add(end.duration);
    if (end.name == "tool_fail") ++tool.failures;
    const auto kind = get_if_present<std::string>(fields, "error_class");
    if (kind) note(totals_.error_classes[*kind], end);
    if (member(fields, "budget_hit") == "time") note(totals_.troubles[trouble::time_budget], end);
  }

  void abandon_open_calls() {
    for (const auto& [id, call] : std::exchange(open_, {})) {
      if (is_wanted(call.at)) note(totals_.troubles[trouble::unanswered], call);
    }
  }

  history& totals_;
  const history_query& query_;
  std::map<std::string, logged_event> open_;
  timestamp latest_;
};

}  // namespace

void latencies::add(milliseconds duration) {
  ++counts_[duration];
  ++count_;
}

milliseconds latencies::percentile(unsigned percent) const {
  std::uint64_t seen = 0;
  for (const auto& [duration, count] : counts_) {
    if ((seen += count) * 100 >= count_ * percent) return duration;
  }
  return {};
}

history read_history(const std::filesystem::path& log_folder, const history_query& query) {
  history totals;
  for (const auto& log : os::stored_logs(log_folder)) {
    log_reader reader{totals, query};
    for (const auto& file : log.files) reader.read(file);
    reader.finish(log.is_being_written);
  }
  return totals;
}

}  // namespace bulkhead::cli
