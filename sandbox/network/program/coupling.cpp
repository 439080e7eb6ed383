#include "sandbox/network/program/coupling.hpp"

#include "base/time.hpp"

namespace bulkhead::gate {
namespace {

/// A program's event loop stands still for this long at most. Within it, errors are exact.
constexpr milliseconds longest_pause{5};
constexpr milliseconds meeting_patience{3000};

void share_port(const os::descriptor& socket) {
  const int on = 1;
  os::checked(::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on), "setsockopt");
}

/// By asking for more hops left than any packet has.
void drop_everything(const os::descriptor& socket, int family) {
  const int hops = 255;
  const auto [level, name] = family == AF_INET
                                 ? std::pair<int, int>{IPPROTO_IP, IP_MINTTL}
                                 : std::pair<int, int>{IPPROTO_IPV6, IPV6_MINHOPCOUNT};
  os::checked(::setsockopt(socket.get(), level, name, &hops, sizeof hops), "setsockopt");
}

/// The machine's default may pace what is sent, which on the loopback only costs time.
void send_unpaced(const os::descriptor& socket) {
  constexpr std::string_view always_there = "reno";
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, always_there.data(), always_there.size());
}

tcp protocol_of(const os::descriptor& socket) {
  return os::socket_option(socket.get(), SO_DOMAIN) == AF_INET ? tcp::v4() : tcp::v6();
}

}  // namespace

tcp::socket adopt(const executor& on, os::descriptor socket) {
  const auto protocol = protocol_of(socket);
  return {on, protocol, socket.release()};
}

tcp::endpoint asio_endpoint(const os::endpoint& given) {
  const asio::ip::address_v6 wide{given.address.bytes};
  if (!wide.is_v4_mapped()) return {wide, given.port};
  return {asio::ip::make_address_v4(asio::ip::v4_mapped, wide), given.port};
}

void reset(tcp::socket& socket) {
  error_code closed;
  socket.set_option(asio::socket_base::linger{true, 0}, closed);
  socket.close(closed);
}

coupling::coupling(const executor& on, os::packet request)
    : executor_(on),
      wanted_(os::endpoint::in(request.message.text("address")).value()),
      line_(std::move(request.descriptors.at(0))),
      caller_(std::move(request.descriptors.at(1))),
      listener_(std::move(request.descriptors.at(2))),
      spare_(std::move(request.descriptors.at(3))) {
  if ((::fcntl(caller_.get(), F_GETFL) & O_NONBLOCK) == 0) return;
  haste_.emplace(on, longest_pause, [this] {
    if (line_) answer(call_listener(false));
  });
}

int coupling::call_listener(bool is_answered) try {
  const int family = wanted_.family();
  const os::endpoint any_port{os::loopback_of(family)};
  os::checked(os::bind_to(listener_.get(), any_port.for_family(family)), "bind");
  const auto meeting = os::endpoint::of_socket(listener_.get());
  send_unpaced(is_answered ? listener_ : spare_);
  if (!is_answered) {
    share_port(listener_);
    share_port(spare_);
    os::checked(os::bind_to(spare_.get(), meeting.for_family(family)), "bind");
    drop_everything(listener_, family);
  }
  os::checked(::listen(listener_.get(), 8), "listen");
  const auto address = meeting.for_family(os::socket_option(caller_.get(), SO_DOMAIN));
  const int error = os::connect_to(caller_.get(), address) == 0 ? 0 : errno;
  callers_end_ = os::endpoint::of_socket(caller_.get());
  return error;
} catch (const std::system_error& error) {
  return error.code().value();
}

void coupling::answer(int error) {
  caller_ = {};
  os::send_packet(std::exchange(line_, {}).get(), os::record{"connected"}.add("error", error));
  if (error != 0 && error != EINPROGRESS) listener_ = {};
}

task<tcp::socket> coupling::complete() {
  const bool was_left_calling = !line_;
  if (!was_left_calling) answer(call_listener(true));
  if (!listener_) throw std::runtime_error{"the command's socket cannot connect"};
  auto inside = was_left_calling ? adopt(executor_, std::move(spare_)) : tcp::socket{executor_};
  const auto protocol = protocol_of(listener_);
  tcp::acceptor listener{executor_, protocol, listener_.release()};
  spare_ = {};
  const alarm patience{executor_, meeting_patience, [&] {
                         listener.close();
                         inside.close();
                       }};
  const auto expected = asio_endpoint(callers_end_);
  if (was_left_calling) {
    co_await inside.async_connect(expected, or_throw);
  } else {
    // Without a network namespace, any program of the machine could have come first.
    for (tcp::endpoint peer; peer != expected;)
      inside = co_await listener.async_accept(peer, or_throw);
  }
  inside.set_option(tcp::no_delay{true});
  co_return inside;
}

void coupling::fail(int error) {
  if (line_) answer(error);
}

task<> coupling::refuse(int error) {
  if (line_) co_return answer(error);
  auto inside = co_await complete();
  reset(inside);
}

}  // namespace bulkhead::gate
