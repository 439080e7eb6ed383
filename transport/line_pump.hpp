#pragma once

#include "base/event_loop.hpp"
#include "messages/line_framer.hpp"

namespace bulkhead {

/// Exchanges messages with a peer on two descriptors, one to a line. It reads only when asked for
/// a line, so an owner that stops asking holds the peer back. It queues all that it is given to
/// send, and leaves the bound on that to its owner. For the loop's thread only.
class line_pump {
 public:
  /// The loop calls `on_change` whenever an answer below may have changed, until this is destroyed.
  line_pump(os::event_loop& loop, os::descriptor from_peer, os::descriptor to_peer,
            std::size_t max_line_bytes, std::function<void()> on_change);

  /// Empty if no whole line has arrived. Then it reads on.
  std::optional<mcp::frame> take_line();

  /// What has been read and `take_line` has yet to look at.
  std::size_t unread_bytes() const;

  /// The peer has closed its output. All that can be left to take is a last line with no line end.
  bool has_ended() const;

  void send(std::string_view line);
  std::size_t unsent_bytes() const;

  /// The peer has closed its input. What is sent is dropped.
  bool is_deaf() const;

  /// Closes the peer's input, once what was sent has been written.
  void hang_up();

 private:
  struct state;
  std::shared_ptr<state> state_;
};

}  // namespace bulkhead
