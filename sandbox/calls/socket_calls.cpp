#include "sandbox/calls/socket_calls.hpp"

#include <arpa/inet.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <system_error>

#include "base/path.hpp"
#include "sandbox/landlock.hpp"
#include "sandbox/listening.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;

constexpr std::uint16_t dns_port = 53;

template <class Address>
Address as(const std::string& bytes) {
  Address address{};
  std::memcpy(&address, bytes.data(), std::min(bytes.size(), sizeof address));
  return address;
}

std::string address_in(const caller& from) {
  const auto size = static_cast<socklen_t>(from.argument(2));
  if (size > sizeof(sockaddr_storage)) fail_call(EINVAL);
  return from.bytes(1, size);
}

/// Empty for any other kind of address, and for an abstract one.
std::string path_in(const std::string& address) {
  if (as<sockaddr>(address).sa_family != AF_UNIX) return {};
  const auto path = address.substr(std::min(address.size(), sizeof(sa_family_t)));
  return path.substr(0, path.find('\0'));
}

std::string address_of(const std::string& path) {
  const sa_family_t family = AF_UNIX;
  return std::string{reinterpret_cast<const char*>(&family), sizeof family} + path;
}

int attach(decltype(::connect) call, const descriptor& socket, const std::string& address) {
  return call(socket.get(), reinterpret_cast<const sockaddr*>(address.data()),
              static_cast<socklen_t>(address.size()));
}

struct internet_address {
  std::string text;
  std::uint16_t port;
  bool is_own_machine;
};

std::optional<internet_address> internet_address_in(const std::string& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  auto old = as<sockaddr_in>(address);
  const auto port = ntohs(old.sin_port);
  if (old.sin_family == AF_INET6) {
    const auto wide = as<sockaddr_in6>(address).sin6_addr;
    if (!IN6_IS_ADDR_V4MAPPED(&wide)) {
      ::inet_ntop(AF_INET6, &wide, text.data(), text.size());
      return {{'[' + std::string{text.data()} + "]:" + std::to_string(port), port,
               IN6_IS_ADDR_LOOPBACK(&wide) || IN6_IS_ADDR_UNSPECIFIED(&wide)}};
    }
    old.sin_addr.s_addr = wide.s6_addr32[3];
  } else if (old.sin_family != AF_INET) {
    return std::nullopt;
  }
  ::inet_ntop(AF_INET, &old.sin_addr, text.data(), text.size());
  const auto network = ntohl(old.sin_addr.s_addr) >> 24;
  return {{std::string{text.data()} + ':' + std::to_string(port), port,
           network == IN_LOOPBACKNET || network == 0}};
}

int option_of(const descriptor& socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  checked(::getsockopt(socket.get(), SOL_SOCKET, name, &value, &size), "getsockopt");
  return value;
}

/// The inodes of the last sockets that listened on one port. A server's workers may each have one.
using listeners = std::array<ino_t, 32>;

listeners listeners_on(int ports, std::uint16_t port) {
  listeners found{};
  checked(::pread(ports, found.data(), sizeof found, port * off_t{sizeof found}), "read");
  return found;
}

bool is_same_folder(const std::string& path, const descriptor& folder) {
  struct stat named {};
  struct stat open {};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(folder.get(), &open) == 0 &&
         named.st_dev == open.st_dev && named.st_ino == open.st_ino;
}

}  // namespace

bool socket_calls::takes(int call) {
  return call == SYS_socket || call == SYS_socketpair || call == SYS_bind || call == SYS_listen ||
         call == SYS_connect;
}

call_outcome socket_calls::perform(const caller& from, int call) {
  if (call == SYS_connect) return connect(from);
  if (call == SYS_listen) return listen(from);
  if (call == SYS_bind) return bind(from), call_outcome{};
  allow_new(from.number(0), from.number(1) & ~(SOCK_CLOEXEC | SOCK_NONBLOCK), from.number(2));
  return {.is_left_to_kernel = true};
}

/// A datagram names its own destination, in a call that we do not see.
void socket_calls::allow_new(int family, int type, int protocol) {
  if (family == AF_UNIX && type != SOCK_STREAM && type != SOCK_SEQPACKET) fail_call(EACCES);
  if (family == AF_UNIX || family == AF_NETLINK || !is_on_machine_) return;
  if (family != AF_INET && family != AF_INET6) fail_call(EAFNOSUPPORT);
  if (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) return;
  if (!has_network_) throw refused_change{"", cause::network};
  if (type != SOCK_DGRAM) fail_call(EPROTONOSUPPORT);
}

void socket_calls::bind(const caller& from) {
  auto address = address_in(from);
  const auto socket = from.share(from.number(0));
  const auto path = path_in(address);
  if (path.empty()) return void(checked(attach(::bind, socket, address), "bind"));
  const auto file = files_.allow_new_socket(from, path);
  const callers_umask theirs{from};
  checked(::fchdir(from.locate(AT_FDCWD).entry.get()), "fchdir");
  // Programs read the address back, so it stays as it was given, if that means the same to us.
  if (!is_same_folder(path.substr(0, path.rfind('/') + 1) + '.', file.folder))
    address = address_of(joined(path_of(file.folder.get()), file.name));
  const int error = attach(::bind, socket, address) == 0 ? 0 : errno;
  checked(::chdir("/"), "/");
  if (error != 0) fail_call(error);
}

call_outcome socket_calls::listen(const caller& from) const {
  if (!is_on_machine_) return {.is_left_to_kernel = true};
  const auto socket = from.share(from.number(0));
  const int family = option_of(socket, SO_DOMAIN);
  // Whatever its address, no other machine reaches it. Undoing this takes a capability.
  if (family != AF_UNIX && option_of(socket, SO_BINDTOIFINDEX) != 1)
    checked(::setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, "lo", 3), "SO_BINDTODEVICE");
  checked(::listen(socket.get(), from.number(1)), "listen");
  if (family == AF_UNIX) return {};
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  struct stat status {};
  checked(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&own), &size), "getsockname");
  checked(::fstat(socket.get(), &status), "stat");
  const auto port = ntohs(own.sin6_port);
  auto known = listeners_on(ports_, port);
  *(std::shift_left(known.begin(), known.end(), 1)) = status.st_ino;
  checked(::pwrite(ports_, known.data(), sizeof known, port * off_t{sizeof known}), "write");
  return {};
}

call_outcome socket_calls::connect(const caller& from) {
  auto address = address_in(from);
  if (!is_on_machine_) {
    const auto wanted = internet_address_in(address);
    if (wanted && !wanted->is_own_machine && !has_network_)
      listener_.refused({wanted->port == dns_port ? "" : wanted->text, cause::network});
    if (wanted && wanted->is_own_machine) listener_.refused({wanted->text, cause::own_loopback});
    if (!shown_.has_reads_checked()) return {.is_left_to_kernel = true};
  }
  struct attempt {
    descriptor socket;
    located_path peer;
  };
  const auto made = std::make_shared<attempt>(attempt{from.share(from.number(0))});
  if (const auto path = path_in(address); !path.empty()) {
    made->peer = from.locate(AT_FDCWD, path, final_link::follow);
    if (!shown_.access.is_writable(made->peer.existing().path)) {
      if (name_in_folder(folder_of(made->peer.path)) == "nscd")
        fail_call(ENOENT);  // Every lookup tries it.
      throw refused_change{made->peer.path, cause::outside_socket};
    }
    address = address_of(path_of(made->peer.entry.get()));
  } else if (is_on_machine_ && option_of(made->socket, SO_TYPE) != SOCK_DGRAM) {
    allow_address(address);
  }
  const auto finish = [made, address] {
    checked(attach(::connect, made->socket, address), "connect");
    return call_outcome{};
  };
  return (::fcntl(made->socket.get(), F_GETFL) & O_NONBLOCK) != 0
             ? finish()
             : call_outcome{.slow_part = finish};
}

void socket_calls::allow_address(const std::string& address) {
  if (as<sockaddr>(address).sa_family == AF_UNIX && !has_landlock_scopes()) fail_call(EPERM);
  const auto wanted = internet_address_in(address);
  if (!wanted) return;
  if (wanted->is_own_machine) return require_own_listener(wanted->port, wanted->text);
  if (!has_network_) throw refused_change{wanted->text, cause::network};
}

void socket_calls::require_own_listener(std::uint16_t port, const std::string& target) const {
  const auto ours = listeners_on(ports_, port);
  const auto all = sockets_listening_on(port);
  if (all.empty()) fail_call(ECONNREFUSED);
  for (const auto inode : all) {
    if (std::ranges::count(ours, inode) == 0) throw refused_change{target, cause::outside_service};
  }
}

}  // namespace bulkhead::os
