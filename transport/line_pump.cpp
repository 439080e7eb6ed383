#include "transport/line_pump.hpp"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace bulkhead {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr std::size_t max_kept_bytes = std::size_t{256} * 1024;  // Of a buffer that is empty.

/// Asio makes a descriptor non-blocking, which a terminal's shell would then have to live with.
class borrowed_stream : public asio::posix::stream_descriptor {
 public:
  borrowed_stream(asio::io_context& context, os::descriptor fd)
      : basic_stream_descriptor(context, fd.release()), flags_(::fcntl(native_handle(), F_GETFL)) {}
  borrowed_stream(const borrowed_stream&) = delete;
  borrowed_stream& operator=(const borrowed_stream&) = delete;
  ~borrowed_stream() { ::fcntl(native_handle(), F_SETFL, flags_); }

 private:
  int flags_;
};

}  // namespace

struct line_pump::state : std::enable_shared_from_this<state> {
  state(asio::io_context& context, os::descriptor from_peer, os::descriptor to_peer,
        std::size_t max_line_bytes, std::function<void()> on_change)
      : source(context, std::move(from_peer)),
        sink(std::in_place, context, std::move(to_peer)),
        framer(max_line_bytes),
        on_change(std::move(on_change)) {}

  /// Asio still runs a handler after its object has been destroyed.
  template <class Step>
  auto then(Step step) {
    return [weak = weak_from_this(), step](const error_code& error, auto... size) {
      if (const auto self = weak.lock()) {
        step(error.failed(), size...);
        self->on_change();
      }
    };
  }

  /// Nothing may be written for long, and the peer's death must be noticed all the same.
  void watch_sink() {
    sink->async_wait(borrowed_stream::wait_error,
                     then([this](bool has_failed) { is_deaf |= !has_failed; }));
  }

  void read() {
    if (std::exchange(is_reading, true)) return;
    source.async_read_some(asio::buffer(buffer), then([this](bool has_failed, std::size_t size) {
                             is_reading = false;
                             has_ended = has_failed;
                             unread = {buffer.data(), size};
                           }));
  }

  void write() {
    if (is_writing || !sink) return;
    if (sent == sending.size()) {
      sending.clear();
      if (sending.capacity() > max_kept_bytes) sending.shrink_to_fit();
      sending.swap(queued);
      sent = 0;
    }
    if (sending.empty() || is_deaf) return hangs_up ? sink.reset() : void();
    is_writing = true;
    sink->async_write_some(asio::buffer(sending) + sent,
                           then([this](bool has_failed, std::size_t size) {
                             is_writing = false;
                             is_deaf |= has_failed;
                             sent += size;
                             write();
                           }));
  }

  borrowed_stream source;
  std::optional<borrowed_stream> sink;
  line_framer framer;
  std::function<void()> on_change;

  std::array<char, 65536> buffer;  // Not cleared, so it takes memory only as far as it is used.
  std::string_view unread;
  std::string sending;  // Asio reads this one, so new lines gather in the next.
  std::string queued;
  std::size_t sent = 0;
  bool is_reading = false;
  bool is_writing = false;
  bool has_ended = false;
  bool is_deaf = false;
  bool hangs_up = false;
};

line_pump::line_pump(os::event_loop& loop, os::descriptor from_peer, os::descriptor to_peer,
                     std::size_t max_line_bytes, std::function<void()> on_change)
    : state_(std::make_shared<state>(loop.context(), std::move(from_peer), std::move(to_peer),
                                     max_line_bytes, std::move(on_change))) {
  state_->watch_sink();
}

std::optional<mcp::frame> line_pump::take_line() {
  if (auto line = state_->framer.take(state_->unread)) return line;
  if (state_->has_ended) return state_->framer.finish();
  state_->read();
  return std::nullopt;
}

std::size_t line_pump::unread_bytes() const {
  return state_->unread.size();
}

bool line_pump::has_ended() const {
  return state_->has_ended;
}

void line_pump::send(std::string_view line) {
  if (state_->is_deaf || state_->hangs_up) return;
  state_->queued.append(line).append("\n");
  state_->write();
}

std::size_t line_pump::unsent_bytes() const {
  return state_->is_deaf ? 0 : state_->sending.size() - state_->sent + state_->queued.size();
}

bool line_pump::is_deaf() const {
  return state_->is_deaf;
}

void line_pump::hang_up() {
  state_->hangs_up = true;
  state_->write();
}

}  // namespace bulkhead
