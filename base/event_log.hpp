#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace bulkhead::os {

/// JSON lines, to stderr and to size-capped files. Thread-safe.
///
/// Each destination has a bounded queue and a thread of its own, so one that blocks stalls neither
/// the caller nor the other. Lines that do not fit are dropped and counted.
class event_log {
 public:
  struct options {
    std::string folder;
    std::uint64_t max_file_bytes = 0;
    bool to_stderr = false;
  };

  explicit event_log(const options& where);
  event_log(const event_log&) = delete;
  event_log& operator=(const event_log&) = delete;

  /// Waits briefly for queued lines to be written.
  ~event_log();

  /// `fields` must hold no arguments, commands, paths from calls, output or secrets.
  void write(std::string_view event, const json& fields = json::object());

  std::uint64_t dropped_lines() const;

 private:
  class destination;
  std::vector<std::shared_ptr<destination>> destinations_;
};

/// Each is written by one process at a time.
struct stored_log {
  std::vector<std::string> files;  // Oldest first. Some may not exist.
  bool is_being_written = false;
};

std::vector<stored_log> stored_logs(const std::string& folder);

}  // namespace bulkhead::os
