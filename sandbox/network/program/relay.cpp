#include "sandbox/network/program/relay.hpp"

#include "base/descriptor.hpp"
#include "sandbox/network/program/coupling.hpp"

namespace bulkhead::gate {
namespace {

/// All of a user's pipes share one allowance. So only one is large, and a connection holds one only
/// while bytes are on their way.
constexpr int large_pipe_bytes = 1 << 20;

class borrowed_pipe {
 public:
  borrowed_pipe() : ends_(std::exchange(large(), {})), is_large_(ends_.read) {
    if (!is_large_) ends_ = os::make_pipe();
  }
  borrowed_pipe(const borrowed_pipe&) = delete;
  borrowed_pipe& operator=(const borrowed_pipe&) = delete;
  ~borrowed_pipe() {
    if (is_large_) large() = held_ == 0 ? std::move(ends_) : make_large();
  }

  /// These return as `splice` does.
  ssize_t fill(int from) {
    const auto count = move(from, ends_.write.get());
    held_ = std::max<ssize_t>(count, 0);
    return count;
  }
  ssize_t drain(int to) {
    const auto count = move(ends_.read.get(), to);
    held_ -= std::max<ssize_t>(count, 0);
    return count;
  }
  bool is_empty() const { return held_ == 0; }

 private:
  static ssize_t move(int from, int to) {
    return ::splice(from, nullptr, to, nullptr, large_pipe_bytes, SPLICE_F_NONBLOCK);
  }
  static os::pipe_ends make_large() try {
    auto made = os::make_pipe();
    ::fcntl(made.write.get(), F_SETPIPE_SZ, large_pipe_bytes);
    return made;
  } catch (const std::system_error&) {
    return {};
  }
  static os::pipe_ends& large() {
    static auto ends = make_large();
    return ends;
  }

  os::pipe_ends ends_;
  bool is_large_;
  ssize_t held_ = 0;
};

task<> pour(tcp::socket& from, tcp::socket& to) {
  for (;;) {
    co_await from.async_wait(tcp::socket::wait_read, or_throw);
    borrowed_pipe pipe;
    const auto count = pipe.fill(from.native_handle());
    if (count == 0) break;
    if (count < 0 && errno != EAGAIN) {
      reset(to);
      co_return;
    }
    while (!pipe.is_empty()) {
      if (pipe.drain(to.native_handle()) >= 0) continue;
      if (errno != EAGAIN) co_return;  // What that side has sent is still passed on.
      co_await to.async_wait(tcp::socket::wait_write, or_throw);
    }
  }
  error_code gone;
  to.shutdown(tcp::socket::shutdown_send, gone);
}

}  // namespace

task<> relay(tcp::socket& one, tcp::socket& other) {
  one.non_blocking(true);
  other.non_blocking(true);
  co_await (pour(one, other) && pour(other, one));
}

}  // namespace bulkhead::gate
