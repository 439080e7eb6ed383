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
constexpr std::size_t max_packet_bytes = 2048;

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

ssize_t send_with(int socket, std::string_view bytes, const std::vector<int>& descriptors,
                  int flags) {
  parcel next{bytes.data(), bytes.size()};
  const auto rights_bytes = std::min(descriptors.size(), max_descriptors) * sizeof(int);
  if (rights_bytes > 0) {
    auto* rights = CMSG_FIRSTHDR(&next.header);
    *rights = {CMSG_LEN(rights_bytes), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), descriptors.data(), rights_bytes);
  }
  next.header.msg_controllen = rights_bytes > 0 ? CMSG_SPACE(rights_bytes) : 0;
  return TEMP_FAILURE_RETRY(::sendmsg(socket, &next.header, flags | MSG_NOSIGNAL));
}

std::vector<descriptor> descriptors_in(const parcel& received) {
  std::vector<descriptor> found;
  const auto* rights = CMSG_FIRSTHDR(&received.header);
  for (std::size_t at = 0; rights != nullptr && CMSG_LEN(at) < rights->cmsg_len;
       at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
    found.emplace_back(number);
  }
  return found;
}

}  // namespace

bool record_channel::send(const record& message, const std::vector<int>& descriptors) const {
  const auto encoded = message.encode();
  for (std::string_view rest = encoded; !rest.empty();) {
    const bool is_first = rest.size() == encoded.size();
    const auto sent = send_with(fd(), rest, is_first ? descriptors : std::vector<int>{}, 0);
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
  return descriptors_in(next);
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

std::pair<descriptor, descriptor> make_packet_pair() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {descriptor{ends[0]}, descriptor{ends[1]}};
}

bool send_packet(int socket, const record& message, const std::vector<int>& descriptors,
                 int flags) {
  return send_with(socket, message.encode(), descriptors, flags) > 0;
}

std::optional<packet> receive_packet(int socket, int flags) {
  std::array<char, max_packet_bytes> bytes;
  parcel next{bytes.data(), bytes.size()};
  const auto count = ::recvmsg(socket, &next.header, flags | MSG_CMSG_CLOEXEC);
  if (count <= 0) return std::nullopt;
  auto descriptors = descriptors_in(next);
  std::string_view rest{bytes.data(), static_cast<std::size_t>(count)};
  return packet{record::take(rest).value_or(record{"too_long"}), std::move(descriptors)};
}

}  // namespace bulkhead::os
