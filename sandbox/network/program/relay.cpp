#include "sandbox/network/program/relay.hpp"

#include "base/descriptor.hpp"
#include "sandbox/network/program/coupling.hpp"

namespace bulkhead::gate {
namespace {

constexpr int large_pipe_bytes = 1 << 20;
constexpr std::size_t max_greeting_bytes = 16 << 10;

/// All of a user's pipes share one allowance. So a connection holds one only while bytes are on
/// their way, and long flows take turns at a single large one.
std::shared_ptr<os::pipe_ends> large_pipe() {
  static std::weak_ptr<os::pipe_ends> known;
  if (auto shared = known.lock()) return shared;
  auto made = std::make_shared<os::pipe_ends>(os::make_pipe());
  ::fcntl(made->write.get(), F_SETPIPE_SZ, large_pipe_bytes);
  return (known = made).lock();
}

/// Gives how much may be passed on without its being missed.
std::size_t note_greeting(tcp::socket& from, std::string* greeting) {
  constexpr std::string_view sign = "SSH-";
  if (greeting == nullptr || greeting->size() >= max_greeting_bytes ||
      !sign.starts_with(greeting->substr(0, sign.size())))
    return large_pipe_bytes;
  std::string part(max_greeting_bytes, '\0');
  error_code nothing;
  part.resize(from.receive(asio::buffer(part), tcp::socket::message_peek, nothing));
  *greeting += part;
  if (!sign.starts_with(greeting->substr(0, sign.size())))
    *greeting = greeting->substr(0, sign.size());
  return std::max<std::size_t>(part.size(), 1);
}

ssize_t move_bytes(int from, int to, std::size_t most) {
  return ::splice(from, nullptr, to, nullptr, most, SPLICE_F_NONBLOCK);
}

task<> pour(tcp::socket& from, tcp::socket& to, std::string* greeting) {
  std::shared_ptr<os::pipe_ends> large;
  ssize_t total = 0;
  for (bool has_ended = false; !has_ended;) {
    co_await from.async_wait(tcp::socket::wait_read, or_throw);
    if (!large && total > large_pipe_bytes) large = large_pipe();
    const bool has_large = large && large->read;
    auto pipe = has_large ? std::exchange(*large, {}) : os::make_pipe();
    auto held = move_bytes(from.native_handle(), pipe.write.get(), note_greeting(from, greeting));
    has_ended = held == 0;
    if (held < 0 && errno != EAGAIN) co_return reset(to);
    while (held > 0) {
      const auto count = move_bytes(pipe.read.get(), to.native_handle(), large_pipe_bytes);
      if (count < 0 && errno != EAGAIN) co_return;  // What that side has sent is still passed on.
      if (count < 0) co_await to.async_wait(tcp::socket::wait_write, or_throw);
      held -= std::max<ssize_t>(count, 0);
      total += std::max<ssize_t>(count, 0);
    }
    if (has_large) *large = std::move(pipe);
  }
  error_code gone;
  to.shutdown(tcp::socket::shutdown_send, gone);
}

}  // namespace

task<> relay(tcp::socket& one, tcp::socket& other, std::string* ssh_greeting) {
  one.non_blocking(true);
  other.non_blocking(true);
  co_await (pour(one, other, nullptr) && pour(other, one, ssh_greeting));
}

}  // namespace bulkhead::gate
