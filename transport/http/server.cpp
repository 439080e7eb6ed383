#include "transport/http/server.hpp"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>

#include "transport/http/client_socket.hpp"

namespace bulkhead {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr milliseconds accept_retry{100};

}  // namespace

struct http_server::listener : socket_pool, std::enable_shared_from_this<listener> {
  explicit listener(socket_pool pool) : socket_pool(std::move(pool)), acceptor(loop.context()) {}

  void accept();
  void admit(tcp::socket socket);

  tcp::acceptor acceptor;
  os::subscription retry;
};

void http_server::listener::accept() {
  acceptor.async_accept(
      [this, alive = weak_from_this()](const error_code& error, tcp::socket socket) {
        if (alive.expired()) return;
        if (error) {
          retry = loop.after(accept_retry, [this] { accept(); });  // Descriptors may have run out.
          return;
        }
        admit(std::move(socket));
        accept();
      });
}

void http_server::listener::admit(tcp::socket socket) {
  error_code ignored;
  if (busy.size() >= limits.max_connections) {
    ++responses[503];
    constexpr std::string_view full =
        "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: "
        "close\r\n\r\n";
    socket.write_some(asio::buffer(full), ignored);
    return;
  }
  // So connections that send nothing, or send it slowly, cannot keep anybody out.
  if (busy.size() + idle.size() >= limits.max_connections) idle.front()->close();
  socket.set_option(tcp::no_delay{true}, ignored);
  serve_socket(*this, std::move(socket));
}

http_server::http_server(os::event_loop& loop, const http::authority& address,
                         const http_limits& limits, handler handle) try
    : listener_(std::make_shared<listener>(socket_pool{loop, limits, std::move(handle)})) {
  listener_->acceptor = {loop.context(),
                         {asio::ip::make_address(address.host), address.port.value()}};
  listener_->accept();
} catch (const boost::system::system_error& error) {
  throw std::runtime_error{
      fmt::format("cannot listen on {}: {}", address.text(), error.code().message())};
}

http_server::~http_server() {
  for (auto* links : {&listener_->busy, &listener_->idle}) {
    while (!links->empty()) links->front()->close();
  }
}

http::authority http_server::address() const {
  const auto bound = listener_->acceptor.local_endpoint();
  return {bound.address().to_string(), bound.port()};
}

void http_server::set_limits(const http_limits& limits) {
  listener_->limits = limits;
}

std::size_t http_server::connections() const {
  return listener_->busy.size() + listener_->idle.size();
}

const std::map<unsigned, std::uint64_t>& http_server::responses_by_status() const {
  return listener_->responses;
}

}  // namespace bulkhead
