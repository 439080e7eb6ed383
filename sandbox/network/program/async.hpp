#pragma once

/// The gate has one thread, on which each connection is a coroutine.

// clang-format off
#include <utility>  // Asio's next header lacks it.
#include <boost/asio/awaitable.hpp>
// clang-format on
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

namespace bulkhead::gate {

namespace asio = boost::asio;
using namespace asio::experimental::awaitable_operators;
using asio::ip::tcp;
using boost::system::error_code;
using executor = asio::any_io_executor;
using stream = asio::posix::stream_descriptor;

template <class Value = void>
using task = asio::awaitable<Value>;

/// With the first an operation throws its error, and with the second it gives that.
inline constexpr auto or_throw = asio::use_awaitable;
inline constexpr auto or_error = asio::as_tuple(asio::use_awaitable);

/// Lets coroutines wait until another has changed something.
class change_signal {
 public:
  explicit change_signal(const executor& on) : timer_(on, asio::steady_timer::time_point::max()) {}

  auto wait() { return timer_.async_wait(or_error); }
  void notify() { timer_.cancel(); }

 private:
  asio::steady_timer timer_;
};

/// Calls `then` after that time, unless it has been destroyed by then.
class alarm {
 public:
  alarm(const executor& on, std::chrono::milliseconds delay, std::function<void()> then)
      : timer_(on, delay), then_(std::make_shared<std::function<void()>>(std::move(then))) {
    timer_.async_wait([weak = std::weak_ptr{then_}](error_code) {
      if (const auto due = weak.lock()) (*due)();
    });
  }

 private:
  asio::steady_timer timer_;
  std::shared_ptr<std::function<void()>> then_;
};

/// The gate will not, or cannot, make a connection that the user has allowed.
struct gate_failure : std::runtime_error {
  using runtime_error::runtime_error;
};

}  // namespace bulkhead::gate
