#pragma once

#include <map>

#include "base/event_loop.hpp"
#include "features/host/settings/host_settings.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

/// HTTP/1.1 with keep-alive, on the loop's thread. docs/host.md lists its bounds.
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

  /// With the port that the kernel chose, if it was 0.
  http::authority address() const;
  void set_limits(const http_limits& limits);

  std::size_t connections() const;
  const std::map<unsigned, std::uint64_t>& responses_by_status() const;

 private:
  struct listener;

  std::shared_ptr<listener> listener_;
};

}  // namespace bulkhead
