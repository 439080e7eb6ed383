#include "sandbox/network/closed_port.hpp"

#include <sys/socket.h>
#include <sys/un.h>

namespace bulkhead::os {
namespace {

descriptor new_socket() {
  return descriptor{checked(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "socket")};
}

int at_mark(int (*call)(int, const sockaddr*, socklen_t), const descriptor& socket,
            std::uint16_t port) {
  sockaddr_un address{AF_UNIX};
  ("bulkhead/closed-port/" + std::to_string(port))
      .copy(&address.sun_path[1], sizeof address.sun_path - 1);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace

descriptor close_port_to_sandboxes(std::uint16_t port) {
  auto mark = new_socket();
  checked(at_mark(::bind, mark, port), "closing its port to sandboxes");
  return mark;
}

bool is_closed_to_sandboxes(std::uint16_t port) {
  return at_mark(::connect, new_socket(), port) == 0 || errno != ECONNREFUSED;
}

}  // namespace bulkhead::os
