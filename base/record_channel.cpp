#include "base/record_channel.hpp"

#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

namespace bulkhead::os {
namespace {

constexpr std::size_t max_descriptors = 4;

/// Some bytes, and room for the descriptors that travel with them.
struct parcel {
  parcel(const char* bytes, std::size_t size) : data{const_cast<char*>(bytes), size} {}
  parcel(const parcel&) = delete;
  parcel& operator=(const parcel&) = delete;

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(max_descriptors * sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

bool record_channel::send(const record& message, const std::vector<int>& descriptors) const {
  const auto encoded = message.encode();
  auto rights_bytes = std::min(descriptors.size(), max_descriptors) * sizeof(int);
  for (std::string_view rest = encoded; !rest.empty(); rights_bytes = 0) {
    parcel next{rest.data(), rest.size()};
    if (rights_bytes > 0) {
      auto* rights = CMSG_FIRSTHDR(&next.header);
      *rights = {CMSG_LEN(rights_bytes), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(CMSG_DATA(rights), descriptors.data(), rights_bytes);
    }
    next.header.msg_controllen = rights_bytes > 0 ? CMSG_SPACE(rights_bytes) : 0;
    const auto sent = TEMP_FAILURE_RETRY(::sendmsg(fd(), &next.header, MSG_NOSIGNAL));
    if (sent < 0) return false;
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return true;
}

std::vector<descriptor> record_channel::receive_descriptors() {
  char first = 0;
  parcel next{&first, 1};
  if (TEMP_FAILURE_RETRY(::recvmsg(fd(), &next.header, MSG_CMSG_CLOEXEC)) <= 0) return {};
  buffer_ += first;
  std::vector<descriptor> received;
  const auto* rights = CMSG_FIRSTHDR(&next.header);
  for (std::size_t at = 0; rights != nullptr && CMSG_LEN(at) < rights->cmsg_len;
       at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
    received.emplace_back(number);
  }
  return received;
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
