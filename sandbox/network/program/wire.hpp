#pragma once

#include <boost/asio/ssl.hpp>

#include "sandbox/network/program/async.hpp"

namespace bulkhead::gate {

/// A socket with or without TLS, as one type of stream.
class wire {
 public:
  using executor_type = executor;
  using secured = asio::ssl::stream<tcp::socket&>;

  explicit wire(tcp::socket& socket) : socket_(socket) {}

  secured& add_tls(asio::ssl::context& context) { return tls_.emplace(socket_, context); }
  executor get_executor() { return socket_.get_executor(); }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& buffers, Token&& token) {
    return begin(first_of<asio::mutable_buffer>(buffers), std::forward<Token>(token));
  }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& buffers, Token&& token) {
    return begin(first_of<asio::const_buffer>(buffers), std::forward<Token>(token));
  }

  /// Tells the other side that nothing is missing, and does not wait for its answer.
  task<> finish() {
    if (tls_) {
      ::SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
      co_await tls_->async_shutdown(or_error);
    }
    error_code gone;
    socket_.shutdown(tcp::socket::shutdown_send, gone);
  }

  /// Ends what waits on it.
  void interrupt() {
    error_code gone;
    socket_.shutdown(tcp::socket::shutdown_both, gone);
  }

 private:
  using outcome = void(error_code, std::size_t);

  template <class Buffer, class Buffers>
  static Buffer first_of(const Buffers& buffers) {
    for (auto each = asio::buffer_sequence_begin(buffers);
         each != asio::buffer_sequence_end(buffers); ++each) {
      if (Buffer{*each}.size() > 0) return *each;
    }
    return {};
  }

  /// The handler's type is hidden, or TLS would be compiled once for each operation that uses it.
  template <class Buffer, class Token>
  auto begin(Buffer buffer, Token&& token) {
    const auto initiate = [this, buffer](auto handler) {
      const auto held = std::make_shared<decltype(handler)>(std::move(handler));
      this->start(buffer,
                  [held](error_code error, std::size_t size) { std::move (*held)(error, size); });
    };
    return asio::async_initiate<Token, outcome>(initiate, token);
  }

  void start(asio::mutable_buffer into, std::function<outcome> then) {
    tls_ ? tls_->async_read_some(into, std::move(then))
         : socket_.async_read_some(into, std::move(then));
  }
  void start(asio::const_buffer from, std::function<outcome> then) {
    tls_ ? tls_->async_write_some(from, std::move(then))
         : socket_.async_write_some(from, std::move(then));
  }

  tcp::socket& socket_;
  std::optional<secured> tls_;
};

}  // namespace bulkhead::gate
