#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <list>

#include "transport/http/server.hpp"

namespace bulkhead {

/// One accepted connection. It is in one of its pool's lists until it closes.
class client_socket {
 public:
  virtual void close() = 0;

 protected:
  ~client_socket() = default;
};

/// What a server's connections share.
struct socket_pool {
  os::event_loop& loop;
  http_limits limits;
  http_server::handler handle;
  std::list<std::shared_ptr<client_socket>> busy;  // With a request that the handler has.
  std::list<std::shared_ptr<client_socket>> idle;  // The longest idle first.
  std::map<unsigned, std::uint64_t> responses;
};

void serve_socket(socket_pool& pool, boost::asio::ip::tcp::socket socket);

}  // namespace bulkhead
