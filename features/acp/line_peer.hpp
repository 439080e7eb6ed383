#pragma once

#include "base/event_loop.hpp"
#include "messages/line_framer.hpp"

namespace bulkhead::acp {

/// One side of the relay, on two descriptors. It reads only when asked for a line, so a consumer
/// that stops asking holds the sender back. For the loop's thread only.
class line_peer {
 public:
  /// `on_change` is called when any answer below may have changed.
  line_peer(os::event_loop& loop, os::descriptor from_it, os::descriptor to_it,
            std::function<void()> on_change);

  /// Empty if none has arrived.
  std::optional<mcp::frame> take_line();

  /// Every line has been taken, and none will follow.
  bool has_ended() const;

  void send(std::string_view line);
  std::size_t unsent_bytes() const;

  /// It has closed its input. What is sent is dropped.
  bool is_deaf() const;

  /// Closes its input, once what was sent has been written.
  void hang_up();

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace bulkhead::acp
