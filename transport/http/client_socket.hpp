#pragma once

#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <list>

#include "transport/http/server.hpp"

namespace bulkhead {

/// One accepted connection. It is in one of its pool's lists until it closes or is passed on.
class client_socket {
 public:
  virtual void close() = 0;

  steady_clock::time_point idle_since = steady_clock::now();

 protected:
  ~client_socket() = default;
};

/// For its loop's thread, but for the atomics.
struct socket_pool : std::enable_shared_from_this<socket_pool> {
  socket_pool(os::event_loop& loop, boost::asio::ip::tcp protocol, const http_limits& limits,
              http_server::handler handle)
      : loop(loop), protocol(protocol), limits(limits), handle(std::move(handle)) {}

  /// After any change of the lists.
  void publish() {
    busy_count = busy.size();
    open_count = busy.size() + idle.size();
    idle_since = idle.empty() ? steady_clock::time_point::max() : idle.front()->idle_since;
  }

  os::event_loop& loop;
  const boost::asio::ip::tcp protocol;
  http_limits limits;
  http_server::handler handle;                     // Empty once the server is closed.
  std::list<std::shared_ptr<client_socket>> busy;  // With a request that the handler has.
  std::list<std::shared_ptr<client_socket>> idle;  // The longest idle first.
  std::map<unsigned, std::uint64_t> responses;

  std::atomic<std::size_t> arriving_count = 0;  // From other pools.
  std::atomic<std::size_t> busy_count = 0;
  std::atomic<std::size_t> open_count = 0;
  std::atomic<steady_clock::time_point> idle_since = steady_clock::time_point::max();
};

/// `received` has been read from it already.
void serve_socket(socket_pool& pool, boost::asio::ip::tcp::socket socket,
                  std::string received = {});

}  // namespace bulkhead
