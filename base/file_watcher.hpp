#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "base/event_loop.hpp"

namespace bulkhead::os {

/// Tells of other processes' changes to files, through one inotify instance. Thread-safe.
/// A callback means "look again": it carries no detail, and may be spurious.
class file_watcher {
 public:
  explicit file_watcher(event_loop& loop);

  /// `events` is an inotify mask. The callback runs on the loop and must not call the watcher.
  [[nodiscard]] subscription watch(const std::string& path, std::uint32_t events,
                                   std::function<void()> callback);

 private:
  struct listener {
    std::string path;
    std::uint32_t events;
    std::function<void()> callback;
  };
  using listener_map = std::multimap<int, listener>;  // By watch descriptor.

  void await_events();
  void dispatch();
  void forget(listener_map::iterator entry);

  event_loop& loop_;
  descriptor inotify_;
  std::mutex mutex_;
  listener_map listeners_;
  subscription readable_;
};

}  // namespace bulkhead::os
