#include "chaos/listener.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace bulkhead::testing {
namespace {

constexpr int socket_flags = SOCK_CLOEXEC | SOCK_NONBLOCK;

}  // namespace

listener::listener() : socket_(::socket(AF_INET, SOCK_STREAM | socket_flags, 0)) {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* any = reinterpret_cast<sockaddr*>(&address);
  os::checked(::bind(socket_.get(), any, size), "bind");
  os::checked(::listen(socket_.get(), SOMAXCONN), "listen");
  os::checked(::getsockname(socket_.get(), any, &size), "getsockname");
  port_ = ntohs(address.sin_port);
}

void listener::catch_up() {
  while (os::descriptor next{::accept4(socket_.get(), nullptr, nullptr, socket_flags)}) {
    open_.push_back({std::move(next), {}});
    ++visits;
  }
  open_.remove_if([this](visitor& each) {
    std::array<char, 64> bytes{};
    ssize_t count = 0;
    while ((count = ::read(each.socket.get(), bytes.data(), bytes.size())) > 0)
      each.sent.append(bytes.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno == EAGAIN) return false;
    heard.insert(each.sent);
    return true;
  });
}

}  // namespace bulkhead::testing
