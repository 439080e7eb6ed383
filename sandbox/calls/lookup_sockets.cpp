#include "sandbox/calls/lookup_sockets.hpp"

#include <arpa/nameser.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/process.hpp"
#include "base/time.hpp"
#include "sandbox/calls/gate_calls.hpp"

namespace bulkhead::os {
namespace {

/// We are not told when one is closed, so the oldest are forgotten.
constexpr std::size_t max_sockets = 4096;

constexpr int signal_review_ms = 20;

bool has_signal_waiting(pid_t thread) {
  const auto status = read_proc(thread, "status");
  const auto mask = [&](std::string_view label) {
    const auto at = status.find(label);
    return at == std::string::npos ? 0 : std::strtoull(&status[at + label.size()], nullptr, 16);
  };
  return ((mask("\nSigPnd:") | mask("\nShdPnd:")) & ~mask("\nSigBlk:")) != 0;
}

steady_clock::time_point deadline_of(const descriptor& socket) {
  timeval limit{};
  socklen_t size = sizeof limit;
  checked(::getsockopt(socket.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, &size), "getsockopt");
  if (!timerisset(&limit)) return steady_clock::time_point::max();
  return steady_clock::now() + std::chrono::seconds{std::min(limit.tv_sec, time_t{INT_MAX})} +
         std::chrono::microseconds{limit.tv_usec};
}

/// A place in the caller's memory. It has the layout of an `iovec`.
struct room {
  std::uintptr_t start = 0;
  std::size_t size = 0;
};

/// Where the caller wants a reply and its sender.
class delivery {
 public:
  delivery(const caller& from, int call)
      : thread_(from.thread()),
        memory_(open_file("/proc/" + std::to_string(thread_) + "/mem", O_RDWR)),
        socket_(from.share(from.number(0))) {
    if (call == SYS_recvfrom) {
      flags_ = from.number(3);
      parts_ = {{from.argument(1), from.argument(2)}};
      sender_ = from.argument(4);
      sender_size_ = from.argument(5);
      return;
    }
    header_ = from.argument(1);
    const auto header = get<msghdr>(header_);
    if (header.msg_iovlen > IOV_MAX) fail_call(EMSGSIZE);
    for (std::size_t index = 0; index < header.msg_iovlen; ++index)
      parts_.push_back(get<room>(reinterpret_cast<std::uintptr_t>(header.msg_iov + index)));
    sender_ = reinterpret_cast<std::uintptr_t>(header.msg_name);
    sender_size_ = header_ + offsetof(msghdr, msg_namelen);
  }

  ino_t socket_number() const { return status_of(socket_.get()).st_ino; }

  bool must_wait() const {
    return (::fcntl(socket_.get(), F_GETFL) & O_NONBLOCK) == 0 && (flags_ & MSG_DONTWAIT) == 0 &&
           !has_reply(0);
  }

  /// No handled signal reaches a thread that waits for us, so then the kernel takes over.
  call_outcome await_and_make(std::string_view sender) const {
    const auto deadline = deadline_of(socket_);
    while (!has_reply(signal_review_ms)) {
      if (has_signal_waiting(thread_)) return {.is_left_to_kernel = true};
      if (steady_clock::now() >= deadline) fail_call(EAGAIN);
    }
    return make(sender);
  }

  call_outcome make(std::string_view sender) const {
    std::string reply(NS_PACKETSZ, '\0');
    const auto size =
        checked(::recv(socket_.get(), reply.data(), reply.size(), flags_ | MSG_DONTWAIT), "recv");
    std::string_view rest{reply.data(), std::min(static_cast<std::size_t>(size), reply.size())};
    for (const auto& part : parts_) {
      put(part.start, rest.substr(0, part.size));
      rest.remove_prefix(std::min(part.size, rest.size()));
    }
    if (sender_ != 0) {
      put(sender_, sender.substr(0, get<socklen_t>(sender_size_)));
      put_number(sender_size_, static_cast<socklen_t>(sender.size()));
    }
    if (header_ != 0) {
      put_number(header_ + offsetof(msghdr, msg_controllen), std::size_t{0});
      put_number(header_ + offsetof(msghdr, msg_flags), rest.empty() ? 0 : int{MSG_TRUNC});
    }
    return {.result = (flags_ & MSG_TRUNC) != 0 ? size : size - std::ssize(rest)};
  }

 private:
  bool has_reply(int patience_ms) const {
    pollfd source{socket_.get(), POLLIN, 0};
    return checked(::poll(&source, 1, patience_ms), "poll") > 0;
  }

  template <class T>
  T get(std::uintptr_t at) const {
    T value{};
    if (std::cmp_less(::pread(memory_.get(), &value, sizeof value, static_cast<off_t>(at)),
                      sizeof value))
      fail_call(EFAULT);
    return value;
  }
  void put(std::uintptr_t at, std::string_view bytes) const {
    if (::pwrite(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(at)) <
        std::ssize(bytes))
      fail_call(EFAULT);
  }
  void put_number(std::uintptr_t at, auto number) const {
    put(at, {reinterpret_cast<const char*>(&number), sizeof number});
  }

  pid_t thread_;
  descriptor memory_;  // First, so that the socket shows whose it is, even if the id was reused.
  descriptor socket_;
  int flags_ = 0;
  std::vector<room> parts_;
  std::uintptr_t header_ = 0;
  std::uintptr_t sender_ = 0;
  std::uintptr_t sender_size_ = 0;
};

}  // namespace

call_outcome lookup_sockets::open(int gate, int flags) {
  auto socket = socket_to_gate(gate, "lookups", SOCK_SEQPACKET | flags);
  struct stat status {};
  checked(::fstat(socket.get(), &status), "stat");
  if (servers_.size() >= max_sockets) servers_.erase(servers_.begin());
  servers_[status.st_ino] = {};
  return {.file = std::move(socket), .closes_on_exec = (flags & SOCK_CLOEXEC) != 0};
}

void lookup_sockets::aim(const caller& from, std::string address) {
  if (auto* server = server_of(from)) *server = std::move(address);
}

call_outcome lookup_sockets::receive(const caller& from, int call) {
  const auto* server = server_of(from);
  if (server == nullptr) return {.is_left_to_kernel = true};
  const auto wanted = std::make_shared<delivery>(from, call);
  if (!servers_.contains(wanted->socket_number())) fail_call(EBADF);
  if (!wanted->must_wait()) return wanted->make(*server);
  return {.slow_part = [wanted, sender = *server] { return wanted->await_and_make(sender); }};
}

std::string* lookup_sockets::server_of(const caller& from) {
  if (servers_.empty()) return nullptr;
  const auto status = from.locate(from.number(0)).status;
  const auto known = servers_.find(status.st_ino);
  return S_ISSOCK(status.st_mode) && known != servers_.end() ? &known->second : nullptr;
}

}  // namespace bulkhead::os
