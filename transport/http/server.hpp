#pragma once

#include <map>

#include "base/event_loop.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

struct http_limits {
  std::size_t max_connections = 4096;
  milliseconds read_timeout{10'000};
  milliseconds idle_timeout{75'000};  // Longer than a proxy keeps a connection to us.
};

/// HTTP/1.1 with keep-alive. For the loop's thread only. Its limits hold for all pools together.
class http_server {
 public:
  /// Gets each request when its head has arrived, and must see that it is answered.
  using handler = std::function<void(const exchange_ptr&)>;

  /// Throws `std::runtime_error` if it cannot listen there.
  http_server(os::event_loop& loop, const http::authority& address, const http_limits& limits,
              handler handle);
  http_server(const http_server&) = delete;
  http_server& operator=(const http_server&) = delete;
  ~http_server();

  /// For `pass_to`: the connections of its own loop, and those of one that another thread runs.
  socket_pool& own_pool() const;
  socket_pool& add_pool(os::event_loop& loop, handler handle);

  /// No handler is called after this.
  void close();

  /// With the port that the kernel chose, if it was 0.
  http::authority address() const;
  void set_limits(const http_limits& limits);

  std::size_t connections() const;
  std::map<unsigned, std::uint64_t> responses_by_status() const;

 private:
  struct listener;

  std::shared_ptr<listener> listener_;
};

}  // namespace bulkhead
