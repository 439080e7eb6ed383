#include "base/file_watcher.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace bulkhead::os {

file_watcher::file_watcher(event_loop& loop)
    : loop_(loop),
      inotify_(checked(::inotify_init1(IN_CLOEXEC | IN_NONBLOCK),
                       "cannot watch files (raise the sysctl fs.inotify.max_user_instances)")) {
  await_events();
}

subscription file_watcher::watch(const std::string& path, std::uint32_t events,
                                 std::function<void()> callback) {
  const std::lock_guard lock{mutex_};
  const int id = checked(::inotify_add_watch(inotify_.get(), path.c_str(), events | IN_MASK_ADD),
                         "cannot watch " + path);
  const auto entry = listeners_.emplace(id, listener{path, events, std::move(callback)});
  return {this, [entry](file_watcher* watcher) { watcher->forget(entry); }};
}

void file_watcher::forget(listener_map::iterator entry) {
  const std::lock_guard lock{mutex_};
  const int id = entry->first;
  const auto path = std::move(entry->second.path);
  listeners_.erase(entry);
  std::uint32_t still_wanted = 0;
  for (auto [other, last] = listeners_.equal_range(id); other != last; ++other) {
    still_wanted |= other->second.events;
  }
  if (still_wanted == 0) {
    ::inotify_rm_watch(inotify_.get(), id);
  } else {
    ::inotify_add_watch(inotify_.get(), path.c_str(), still_wanted);
  }
}

void file_watcher::await_events() {
  descriptor copy{checked(::fcntl(inotify_.get(), F_DUPFD_CLOEXEC, 0), "dup")};
  readable_ = loop_.when_readable(std::move(copy), [this] {
    dispatch();
    readable_.reset();  // Frees the descriptor that the next wait needs.
    await_events();
  });
}

void file_watcher::dispatch() {
  std::array<char, 8192> buffer{};
  const auto size = ::read(inotify_.get(), buffer.data(), buffer.size());
  const std::lock_guard lock{mutex_};
  inotify_event event{};
  for (std::size_t at = 0; std::cmp_less(at, size); at += sizeof event + event.len) {
    std::memcpy(&event, &buffer.at(at), sizeof event);
    auto [entry, last] = (event.mask & IN_Q_OVERFLOW) != 0
                             ? std::pair{listeners_.begin(), listeners_.end()}
                             : listeners_.equal_range(event.wd);
    for (; entry != last; ++entry) {
      const auto wanted = entry->second.events | IN_Q_OVERFLOW | IN_IGNORED;
      if ((event.mask & wanted) != 0) entry->second.callback();
    }
  }
}

}  // namespace bulkhead::os
