#include "sandbox/calls/gate_calls.hpp"

#include <netinet/tcp.h>

#include <array>
#include <memory>

#include "base/record_channel.hpp"
#include "sandbox/calls/caller.hpp"

namespace bulkhead::os {
namespace {

bool has_begun_to_connect(const descriptor& socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  checked(::getsockopt(socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size), "getsockopt");
  return info.tcpi_state != TCP_CLOSE;
}

/// Gives the line on which the answer comes.
descriptor send_request(int gate, const descriptor& socket, const endpoint& wanted) {
  const auto make = [&] {
    return descriptor{checked(::socket(wanted.family(), SOCK_STREAM | SOCK_NONBLOCK, 0), "socket")};
  };
  auto [ours, theirs] = make_packet_pair();
  send_packet(gate, record{"connect"}.add("address", wanted.for_family(AF_INET6)),
              {theirs.get(), socket.get(), make().get(), make().get()});
  return std::move(ours);
}

}  // namespace

call_outcome connect_through_gate(int gate, descriptor socket, const endpoint& wanted) {
  // A program may call again to learn how it went. The address then counts for nothing.
  if (has_begun_to_connect(socket)) {
    const endpoint nowhere{loopback_of(wanted.family())};
    checked(connect_to(socket.get(), nowhere.for_family(socket_option(socket.get(), SO_DOMAIN))),
            "connect");
    return {};
  }
  return {.slow_part = [=, socket = std::make_shared<descriptor>(std::move(socket))] {
    const auto answer = receive_packet(send_request(gate, *socket, wanted).get());
    const auto error = answer ? static_cast<int>(answer->message.number("error")) : ENETUNREACH;
    if (error != 0) fail_call(error);
    return call_outcome{};
  }};
}

descriptor socket_to_gate(int gate, const char* request, int type) {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, type, 0, ends.data()), "socketpair");
  descriptor ours{ends[0]};
  const descriptor theirs{ends[1]};
  if (!send_packet(gate, record{request}, {theirs.get()}, MSG_DONTWAIT)) fail_call(ENOBUFS);
  return ours;
}

}  // namespace bulkhead::os
