#include "base/record_channel.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace bulkhead::os {

bool record_channel::send(const record& message) const {
  const auto encoded = message.encode();
  for (std::string_view rest = encoded; !rest.empty();) {
    const auto sent = TEMP_FAILURE_RETRY(::send(fd(), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return false;
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

bool record_channel::fill() {
  int waiting = 0;
  ::ioctl(fd(), FIONREAD, &waiting);
  const auto room = static_cast<std::size_t>(std::max(waiting, 8192));
  const auto filled = buffer_.size();
  buffer_.resize(filled + room);
  const auto count = TEMP_FAILURE_RETRY(::read(fd(), &buffer_[filled], room));
  const bool open = count > 0 || (count < 0 && errno == EAGAIN);
  buffer_.resize(filled + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return open;
}

std::optional<record> record_channel::take() {
  std::string_view rest = buffer_;
  auto next = record::take(rest);
  if (next) std::string{rest}.swap(buffer_);  // Also gives back the room that a large one took.
  return next;
}

std::optional<record> record_channel::receive() {
  for (;;) {
    if (auto next = take()) return next;
    if (!fill()) return std::nullopt;
  }
}

}  // namespace bulkhead::os
