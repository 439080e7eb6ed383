#include "base/event_log.hpp"

#include <fmt/core.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "base/descriptor.hpp"
#include "base/time.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_queued_bytes = std::size_t{512} * 1024;
constexpr std::size_t rotated_files_kept = 3;
constexpr milliseconds patience_at_exit{200};

/// After a write, lines gather for this long, so a busy server does not wake the thread for each.
constexpr milliseconds gathering_time{5};

using line_writer = std::function<void(std::string_view lines)>;

/// Rotation works for one writer only, so each process takes the first file that no other holds.
line_writer open_rotating_files(const event_log::options& where) {
  make_private_folders(where.folder);
  for (int number = 0;; ++number) {
    const auto stem = fmt::format("{}/events-{}", where.folder, number);
    auto lock = std::make_shared<descriptor>(open_file(stem + ".lock", O_RDWR | O_CREAT));
    if (!try_lock(*lock)) continue;
    auto sink = std::make_shared<spdlog::sinks::rotating_file_sink_st>(
        stem + ".jsonl", where.max_file_bytes, rotated_files_kept);
    sink->set_formatter(
        std::make_unique<spdlog::pattern_formatter>("%v", spdlog::pattern_time_type::utc, ""));
    return [lock, sink](std::string_view lines) {
      while (!lines.empty()) {
        const auto line = lines.substr(0, lines.find('\n') + 1);
        sink->log({"", spdlog::level::info, line});
        lines.remove_prefix(line.size());
      }
      sink->flush();
    };
  }
}

line_writer rotating_files(const event_log::options& where) try {
  return open_rotating_files(where);
} catch (const std::exception&) {
  // A full disk must not keep a server from starting, so later lines try again.
  return [where, opened = line_writer{}](std::string_view lines) mutable {
    if (!opened) opened = open_rotating_files(where);
    opened(lines);
  };
}

}  // namespace

/// Stands in for spdlog's asynchronous logger, whose thread wakes on a timer while idle.
class event_log::destination {
 public:
  static std::shared_ptr<destination> start(line_writer writer) {
    auto self = std::make_shared<destination>();
    // Detached, because it may be blocked on a full pipe when the process wants to exit.
    std::thread{[self, writer = std::move(writer)] { self->drain_into(writer); }}.detach();
    return self;
  }

  void add(std::string_view line) {
    const std::lock_guard lock{mutex_};
    if (queued_.size() + line.size() > max_queued_bytes) {
      ++dropped_;
      return;
    }
    queued_ += line;
    if (idle_) changed_.notify_all();
  }

  void close() {
    std::unique_lock lock{mutex_};
    closing_ = true;
    changed_.notify_all();
    changed_.wait_for(lock, patience_at_exit, [&] { return idle_ && queued_.empty(); });
  }

  std::uint64_t dropped() const { return dropped_; }

 private:
  void drain_into(const line_writer& write) {
    std::unique_lock lock{mutex_};
    for (std::string lines;; lines.clear()) {
      idle_ = true;
      changed_.notify_all();
      changed_.wait(lock, [&] { return closing_ || !queued_.empty(); });
      if (queued_.empty()) return;
      idle_ = false;
      lines.swap(queued_);
      lock.unlock();
      try {
        write(lines);
      } catch (const std::exception&) {
        dropped_ += static_cast<std::uint64_t>(std::count(lines.begin(), lines.end(), '\n'));
      }
      lock.lock();
      changed_.wait_for(lock, gathering_time, [&] { return closing_; });
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string queued_;
  bool idle_ = true;
  bool closing_ = false;
  std::atomic<std::uint64_t> dropped_ = 0;
};

event_log::event_log(const options& where) {
  destinations_.push_back(destination::start(rotating_files(where)));
  if (where.to_stderr) {
    destinations_.push_back(
        destination::start([](std::string_view lines) { write_all(STDERR_FILENO, lines); }));
  }
}

event_log::~event_log() {
  for (const auto& each : destinations_) each->close();
}

void event_log::write(std::string_view event, const json& fields) {
  auto line = R"({"ts":")" + iso8601(wall_clock_now());
  line.append(R"(","event":")").append(event).append(fields.empty() ? "\"" : "\",");
  line.append(to_line(fields), 1).append("\n");
  for (const auto& each : destinations_) each->add(line);
}

std::uint64_t event_log::dropped_lines() const {
  std::uint64_t lines = 0;
  for (const auto& each : destinations_) lines += each->dropped();
  return lines;
}

std::vector<stored_log> stored_logs(const std::string& folder) {
  if (!std::filesystem::exists(folder)) return {};
  std::set<std::string> stems;
  for (const auto& entry : std::filesystem::directory_iterator{folder}) {
    const auto name = entry.path().filename().string();
    if (name.ends_with(".jsonl")) stems.insert(folder + '/' + name.substr(0, name.find('.')));
  }
  std::vector<stored_log> logs;
  for (const auto& stem : stems) {
    const auto lock = open_if_exists(stem + ".lock", O_RDONLY);
    auto& log = logs.emplace_back(stored_log{.is_being_written = lock && is_locked(lock)});
    for (auto age = rotated_files_kept + 1; age-- > 0;) {
      log.files.push_back(
          spdlog::sinks::rotating_file_sink_st::calc_filename(stem + ".jsonl", age));
    }
  }
  return logs;
}

}  // namespace bulkhead::os
