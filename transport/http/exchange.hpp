#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/descriptor.hpp"
#include "messages/http.hpp"

namespace bulkhead {

/// The connections of one of a server's loops.
struct socket_pool;

/// One request and the way to its client. Once it is answered or the client has gone, its methods
/// do nothing. For the loop's thread only.
class http_exchange {
 public:
  /// Is told the size that the body has or will have, as that grows. A refusal ends the exchange.
  using body_guard = std::function<std::optional<http::response>(std::uint64_t bytes)>;

  /// No body is read before this, so a request that is refused by its head costs no memory.
  virtual void read_body(body_guard guard, std::function<void()> then) = 0;

  virtual void respond(http::response response) = 0;

  /// Server-sent events. The first opens the stream, and an empty one is a keep-alive. False if it
  /// was dropped, since the client is behind.
  virtual bool send_event(std::string_view data) = 0;
  /// With last events, which are never dropped.
  virtual void end_stream(const std::vector<std::string>& events) = 0;

  /// If the client goes before the answer is complete.
  virtual void on_hang_up(std::function<void()> then) = 0;

  /// In place of an answer, before the body is read. `then` gets the connection, and what has come
  /// after the head. It is dropped if the client has gone.
  using taker = std::function<void(os::descriptor socket, std::string received)>;
  virtual void take_over(taker then) = 0;

  /// In place of an answer, before the body is read. That pool's handler gets the request afresh,
  /// and the connection stays there.
  virtual void pass_to(socket_pool& other) = 0;

  http::request request;
  bool is_from_loopback = false;            // By the socket's address, whatever the headers say.
  http::header_list added_headers;          // Sent with whatever the answer is.
  std::vector<std::shared_ptr<void>> held;  // Let go once the answer is sent and nobody needs this.
  bool is_streaming = false;

 protected:
  ~http_exchange() = default;
};

using exchange_ptr = std::shared_ptr<http_exchange>;

}  // namespace bulkhead
