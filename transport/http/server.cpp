#include "transport/http/server.hpp"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>

#include "base/loop_visit.hpp"
#include "transport/http/client_socket.hpp"

namespace bulkhead {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr milliseconds accept_retry{100};

}  // namespace

struct http_server::listener : std::enable_shared_from_this<listener> {
  listener(os::event_loop& loop, const tcp::endpoint& address)
      : loop(loop), acceptor(loop.context(), address) {}

  void accept();
  void admit(tcp::socket socket);
  std::size_t count_busy() const;
  std::size_t count_all() const;
  /// False if none is idle.
  bool close_longest_idle();

  /// Our own loop may have stopped.
  template <class Action>
  void visit(socket_pool& pool, Action action) {
    &pool.loop == &loop ? action(pool) : os::visit(pool.loop, [&] { action(pool); });
  }
  template <class Action>
  void visit_each(Action action) {
    for (const auto& pool : pools) visit(*pool, action);
  }

  os::event_loop& loop;
  tcp::acceptor acceptor;
  std::vector<std::shared_ptr<socket_pool>> pools;  // That of `loop` first.
  os::subscription retry;
};

void http_server::listener::accept() {
  acceptor.async_accept(
      [this, alive = weak_from_this()](const error_code& error, tcp::socket socket) {
        if (alive.expired() || !acceptor.is_open()) return;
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
  auto& own = *pools.front();
  if (count_busy() >= own.limits.max_connections) {
    ++own.responses[503];
    constexpr std::string_view full =
        "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nContent-Length: 0\r\nConnection: "
        "close\r\n\r\n";
    socket.write_some(asio::buffer(full), ignored);
    return;
  }
  // So connections that send nothing, or send it slowly, cannot keep anybody out.
  while (count_all() >= own.limits.max_connections && close_longest_idle()) {
  }
  socket.set_option(tcp::no_delay{true}, ignored);
  serve_socket(own, std::move(socket));
}

std::size_t http_server::listener::count_busy() const {
  std::size_t count = 0;
  for (const auto& pool : pools) count += pool->busy_count + pool->arriving_count;
  return count;
}

std::size_t http_server::listener::count_all() const {
  std::size_t count = 0;
  for (const auto& pool : pools) count += pool->open_count + pool->arriving_count;
  return count;
}

bool http_server::listener::close_longest_idle() {
  const auto oldest =
      std::ranges::min(pools, {}, [](const auto& pool) { return pool->idle_since.load(); });
  if (oldest->idle_since.load() == steady_clock::time_point::max()) return false;
  visit(*oldest, [](socket_pool& pool) {
    if (!pool.idle.empty()) pool.idle.front()->close();
  });
  return true;
}

http_server::http_server(os::event_loop& loop, const http::authority& address,
                         const http_limits& limits, handler handle) try {
  const tcp::endpoint wanted{asio::ip::make_address(address.host), address.port.value()};
  listener_ = std::make_shared<listener>(loop, wanted);
  listener_->pools.push_back(
      std::make_shared<socket_pool>(loop, wanted.protocol(), limits, std::move(handle)));
  listener_->accept();
} catch (const boost::system::system_error& error) {
  throw std::runtime_error{
      fmt::format("cannot listen on {}: {}", address.text(), error.code().message())};
}

http_server::~http_server() {
  close();
}

socket_pool& http_server::own_pool() const {
  return *listener_->pools.front();
}

socket_pool& http_server::add_pool(os::event_loop& loop, handler handle) {
  const auto& own = own_pool();
  return *listener_->pools.emplace_back(
      std::make_shared<socket_pool>(loop, own.protocol, own.limits, std::move(handle)));
}

void http_server::close() {
  listener_->retry.reset();
  error_code ignored;
  listener_->acceptor.close(ignored);
  listener_->visit_each([](socket_pool& pool) {
    pool.handle = {};
    for (auto* sockets : {&pool.busy, &pool.idle}) {
      while (!sockets->empty()) sockets->front()->close();
    }
  });
}

http::authority http_server::address() const {
  const auto bound = listener_->acceptor.local_endpoint();
  return {bound.address().to_string(), bound.port()};
}

void http_server::set_limits(const http_limits& limits) {
  listener_->visit_each([&](socket_pool& pool) { pool.limits = limits; });
}

std::size_t http_server::connections() const {
  return listener_->count_all();
}

std::map<unsigned, std::uint64_t> http_server::responses_by_status() const {
  std::map<unsigned, std::uint64_t> all;
  listener_->visit_each([&](const socket_pool& pool) {
    for (const auto& [status, count] : pool.responses) all[status] += count;
  });
  return all;
}

}  // namespace bulkhead
