#include "sandbox/calls/socket_calls.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "base/path.hpp"
#include "sandbox/calls/gate_calls.hpp"
#include "sandbox/landlock.hpp"
#include "sandbox/network/gate_protocol.hpp"
#include "sandbox/network/host_list.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

/// Every lookup of a name tries these, and does without them.
constexpr std::array name_services{"avahi-daemon", "nscd", "resolve"};

bool is_unix(const std::string& address) {
  sa_family_t family = AF_UNSPEC;
  std::memcpy(&family, address.data(), std::min(address.size(), sizeof family));
  return family == AF_UNIX;
}

std::string address_in(const caller& from, std::size_t index = 1) {
  const auto size = static_cast<socklen_t>(from.argument(index + 1));
  if (size > sizeof(sockaddr_storage)) fail_call(EINVAL);
  return from.bytes(index, size);
}

/// Empty for any other kind of address, and for an abstract one.
std::string path_in(const std::string& address) {
  if (!is_unix(address)) return {};
  const auto path = address.substr(std::min(address.size(), sizeof(sa_family_t)));
  return path.substr(0, path.find('\0'));
}

std::string address_of(const std::string& path) {
  const sa_family_t family = AF_UNIX;
  return std::string{reinterpret_cast<const char*>(&family), sizeof family} + path;
}

/// `peer` is what the address names, if that is a descriptor.
call_outcome connect_for_caller(descriptor socket, const std::string& address,
                                descriptor peer = {}) {
  const bool may_block = (::fcntl(socket.get(), F_GETFL) & O_NONBLOCK) == 0;
  const auto held =
      std::make_shared<std::array<descriptor, 2>>(std::array{std::move(socket), std::move(peer)});
  const auto finish = [held, address] {
    checked(connect_to(held->front().get(), address), "connect");
    return call_outcome{};
  };
  return may_block ? call_outcome{.slow_part = finish} : finish();
}

/// One that has no port is given it first, so that it cannot come by a forbidden one as it listens.
void keep_off_credentials_ports(const descriptor& socket, const network_access& network) {
  const auto own = endpoint::of_socket(socket.get());
  if (own.port == 0)
    checked(bind_to(socket.get(), own.for_family(socket_option(socket.get(), SO_DOMAIN))), "bind");
  if (is_port_of_credential(network, endpoint::of_socket(socket.get()).port)) fail_call(EADDRINUSE);
}

/// A command's own network namespace leads nowhere, and is no business of ours.
bool is_in_nested_network(const descriptor& socket) {
  const auto network_of = [](const descriptor& given) {
    std::uint64_t cookie = 0;
    socklen_t size = sizeof cookie;
    checked(::getsockopt(given.get(), SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &size), "getsockopt");
    return cookie;
  };
  static const auto ours = network_of(descriptor{::socket(AF_UNIX, SOCK_STREAM, 0)});
  return network_of(socket) != ours;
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
         call == SYS_connect || call == SYS_sendto || call == SYS_recvfrom || call == SYS_recvmsg;
}

call_outcome socket_calls::perform(const caller& from, int call) {
  if (call == SYS_connect) return connect(from);
  if (call == SYS_listen) return listen(from);
  if (call == SYS_bind) return bind(from), call_outcome{};
  if (call == SYS_recvfrom || call == SYS_recvmsg) return lookups_.receive(from, call);
  if (call != SYS_sendto) return make(from, call);
  if (from.argument(4) != 0) lookups_.aim(from, address_in(from, 4));
  return {.is_left_to_kernel = true};
}

/// A datagram names its own destination, in a call that we do not see.
call_outcome socket_calls::make(const caller& from, int call) {
  const int family = from.number(0);
  const int flags = from.number(1) & socket_flags;
  const int type = from.number(1) & ~socket_flags;
  const int protocol = from.number(2);
  if (family == AF_UNIX && type != SOCK_STREAM && type != SOCK_SEQPACKET) fail_call(EACCES);
  if (family == AF_UNIX || family == AF_NETLINK || !is_on_machine_)
    return {.is_left_to_kernel = true};
  if (call != SYS_socket || (family != AF_INET && family != AF_INET6)) fail_call(EAFNOSUPPORT);
  if (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP))
    return {.is_left_to_kernel = true};
  if (type != SOCK_DGRAM) fail_call(EPROTONOSUPPORT);
  return lookups_.open(gate_, flags);
}

void socket_calls::bind(const caller& from) {
  auto address = address_in(from);
  // A resolver takes any port. A server of UDP fails, and does not wait in vain.
  if (const auto own = endpoint::in(address); own && own->port == 0 && lookups_.is_subject_of(from))
    return;
  const auto socket = from.share(from.number(0));
  const auto path = path_in(address);
  if (path.empty()) return void(checked(bind_to(socket.get(), address), "bind"));
  const auto file = files_.allow_new_socket(from, path);
  const callers_umask theirs{from};
  checked(::fchdir(from.locate(AT_FDCWD).entry.get()), "fchdir");
  // Programs read the address back, so it stays as it was given, if that means the same to us.
  if (!is_same_folder(path.substr(0, path.rfind('/') + 1) + '.', file.folder))
    address = address_of(joined(path_of(file.folder.get()), file.name));
  const int error = bind_to(socket.get(), address) == 0 ? 0 : errno;
  checked(::chdir("/"), "/");
  if (error != 0) fail_call(error);
}

call_outcome socket_calls::listen(const caller& from) const {
  const auto socket = from.share(from.number(0));
  const bool is_tcp = socket_option(socket.get(), SO_PROTOCOL) == IPPROTO_TCP;
  if (!is_on_machine_ && (!is_tcp || is_in_nested_network(socket)))
    return {.is_left_to_kernel = true};
  if (is_tcp && is_on_machine_) keep_off_credentials_ports(socket, shown_.network);
  // Whatever its address, no other machine reaches it. Undoing this takes a capability.
  if (is_tcp && is_on_machine_ && socket_option(socket.get(), SO_BINDTOIFINDEX) != 1)
    checked(::setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, "lo", 3), "SO_BINDTODEVICE");
  checked(::listen(socket.get(), from.number(1)), "listen");
  if (!is_tcp) return {};
  const auto own = endpoint::of_socket(socket.get());
  struct stat status {};
  checked(::fstat(socket.get(), &status), "stat");
  listener_.listened(own, status.st_ino);
  if (!is_on_machine_) return {};
  auto known = listeners_on(ports_, own.port);
  *(std::shift_left(known.begin(), known.end(), 1)) = status.st_ino;
  checked(::pwrite(ports_, known.data(), sizeof known, own.port * off_t{sizeof known}), "write");
  return {};
}

call_outcome socket_calls::connect(const caller& from) {
  const auto address = address_in(from);
  if (const auto wanted = endpoint::in(address)) return connect_to_endpoint(from, *wanted, address);
  const auto path = path_in(address);
  if (path == ssh_agent_in_sandbox) {
    const int flags = ::fcntl(from.share(from.number(0)).get(), F_GETFL) & O_NONBLOCK;
    return {.file = socket_to_gate(gate_, "agent", SOCK_STREAM | flags),
            .closes_on_exec = true,
            .in_place_of = from.number(0)};
  }
  if (!path.empty() && (is_on_machine_ || shown_.has_reads_checked()))
    return connect_to_path(from, path);
  if (is_on_machine_ && is_unix(address) && !has_landlock_scopes()) fail_call(EPERM);
  return connect_inside(from, address);
}

call_outcome socket_calls::connect_to_path(const caller& from, const std::string& path) const {
  auto peer = from.locate(AT_FDCWD, path, final_link::follow);
  if (!shown_.access.is_writable(peer.existing().path)) {
    if (std::ranges::count(name_services, name_in_folder(folder_of(peer.path))) > 0)
      fail_call(ENOENT);
    throw refused_change{peer.path, cause::outside_socket};
  }
  const auto address = address_of(path_of(peer.entry.get()));
  return connect_for_caller(from.share(from.number(0)), address, std::move(peer.entry));
}

call_outcome socket_calls::connect_to_endpoint(const caller& from, const endpoint& wanted,
                                               const std::string& address) {
  if (is_served_inside(wanted)) return connect_inside(from, address);
  auto socket = from.share(from.number(0));
  if (!is_on_machine_ && is_in_nested_network(socket)) return connect_inside(from, address);
  if (socket_option(socket.get(), SO_PROTOCOL) == IPPROTO_TCP) {
    if (wanted.address.is_loopback()) sought_outside_.insert(wanted.port);
    return connect_through_gate(gate_, std::move(socket), wanted);
  }
  if (wanted.port == dns_port) {
    if (is_on_machine_) return lookups_.aim(from, address), call_outcome{};
    const endpoint resolver{shown_.resolver, dns_port};
    const auto instead = resolver.for_family(socket_option(socket.get(), SO_DOMAIN));
    return connect_for_caller(std::move(socket), instead);
  }
  if (wanted.address.is_loopback() && !is_on_machine_) return connect_inside(from, address);
  throw refused_change{destination::at(wanted).label(), cause::datagram};
}

call_outcome socket_calls::connect_inside(const caller& from, const std::string& address) const {
  if (!is_on_machine_ && !shown_.has_reads_checked()) return {.is_left_to_kernel = true};
  return connect_for_caller(from.share(from.number(0)), address);
}

bool socket_calls::is_served_inside(const endpoint& wanted) {
  if (!wanted.address.is_loopback()) return false;
  const auto all = listening_.on(wanted.port);
  if (all.empty()) return false;
  if (is_on_machine_) {
    const auto ours = listeners_on(ports_, wanted.port);
    if (std::ranges::any_of(all, [&](ino_t each) { return std::ranges::count(ours, each) == 0; }))
      return false;
  }
  if (sought_outside_.erase(wanted.port) > 0)
    listener_.refused({destination::at(wanted).label(), cause::own_service});
  return true;
}

}  // namespace bulkhead::os
