#include "changes/recording/closings.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace bulkhead::changes {

int closings::watch(int file) {
  if (!events_) events_ = os::descriptor{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  return ::inotify_add_watch(events_.get(), os::path_of(file).c_str(), IN_CLOSE_WRITE | IN_ONESHOT);
}

std::vector<int> closings::take() const {
  std::vector<int> closed;
  std::array<char, 64 * sizeof(inotify_event)> bytes{};  // An event about a file has no name.
  for (auto count = std::ssize(bytes); events_ && count == std::ssize(bytes);) {
    count = ::read(events_.get(), bytes.data(), bytes.size());
    for (std::size_t at = 0; std::cmp_less(at, count); at += sizeof(inotify_event)) {
      inotify_event event{};
      std::memcpy(&event, &bytes.at(at), sizeof event);
      if ((event.mask & (IN_CLOSE_WRITE | IN_Q_OVERFLOW)) != 0) closed.push_back(event.wd);
    }
  }
  return closed;
}

}  // namespace bulkhead::changes
