#include "features/acp/line_peer.hpp"

#include <array>
#include <boost/asio/write.hpp>

#include "features/acp/codec.hpp"
#include "transport/borrowed_stream.hpp"

namespace bulkhead::acp {

struct line_peer::state : std::enable_shared_from_this<state> {
  state(boost::asio::io_context& context, os::descriptor from_it, os::descriptor to_it,
        std::function<void()> on_change)
      : source(context, std::move(from_it)),
        sink(std::in_place, context, std::move(to_it)),
        on_change(std::move(on_change)) {}

  template <class Step>
  auto then(Step step) {
    return
        [weak = weak_from_this(), step](const boost::system::error_code& error, std::size_t size) {
          if (const auto self = weak.lock()) {
            step(error.failed(), size);
            self->on_change();
          }
        };
  }

  void read() {
    if (std::exchange(is_reading, true)) return;
    source.async_read_some(boost::asio::buffer(buffer),
                           then([this](bool has_failed, std::size_t size) {
                             is_reading = false;
                             is_at_end = has_failed;
                             unread = {buffer.data(), size};
                           }));
  }

  void write() {
    if (!sending.empty() || !sink) return;
    if (unsent.empty()) return hangs_up ? sink.reset() : void();
    sending.swap(unsent);
    boost::asio::async_write(*sink, boost::asio::buffer(sending),
                             then([this](bool has_failed, std::size_t) {
                               sending.clear();
                               is_deaf |= has_failed;
                               if (!is_deaf) return write();
                               unsent.clear();
                               sink.reset();
                             }));
  }

  borrowed_stream source;
  std::optional<borrowed_stream> sink;
  std::function<void()> on_change;

  line_framer framer{max_event_bytes};
  std::array<char, 65536> buffer{};
  std::string_view unread;
  std::string sending;
  std::string unsent;
  bool is_reading = false;
  bool is_at_end = false;
  bool has_ended = false;
  bool is_deaf = false;
  bool hangs_up = false;
};

line_peer::line_peer(os::event_loop& loop, os::descriptor from_it, os::descriptor to_it,
                     std::function<void()> on_change)
    : state_(std::make_shared<state>(loop.context(), std::move(from_it), std::move(to_it),
                                     std::move(on_change))) {
  // Nothing may be read or written for long, and its death must be noticed all the same.
  state_->sink->async_wait(borrowed_stream::wait_error,
                           [weak = std::weak_ptr{state_}](const auto& error) {
                             const auto self = weak.lock();
                             if (!self || error) return;
                             self->is_deaf = true;
                             self->on_change();
                           });
}

std::optional<mcp::frame> line_peer::take_line() {
  if (auto line = state_->framer.take(state_->unread)) return line;
  state_->has_ended = state_->is_at_end;
  if (state_->has_ended) return state_->framer.finish();
  state_->read();
  return std::nullopt;
}

bool line_peer::has_ended() const {
  return state_->has_ended;
}

void line_peer::send(std::string_view line) {
  if (!state_->sink || state_->hangs_up) return;
  state_->unsent.append(line).append("\n");
  state_->write();
}

std::size_t line_peer::unsent_bytes() const {
  return state_->sending.size() + state_->unsent.size();
}

bool line_peer::is_deaf() const {
  return state_->is_deaf;
}

void line_peer::hang_up() {
  state_->hangs_up = true;
  state_->write();
}

}  // namespace bulkhead::acp
