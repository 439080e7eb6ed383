#include "transport/stdio_server.hpp"

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <csignal>

#include "messages/line_framer.hpp"
#include "transport/borrowed_stream.hpp"

namespace bulkhead {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

/// With this much unread by the client, we stop reading its requests.
constexpr std::size_t max_unsent_bytes = 256 * kib;

/// How long the last replies wait for a client that has stopped taking them.
constexpr milliseconds flush_patience{1000};

class stdio_server {
 public:
  stdio_server(os::event_loop& loop, connection& client, const limit_settings& limits,
               stdio_streams streams)
      : loop_(loop),
        client_(client),
        limits_(limits),
        framer_(limits.max_request_bytes),
        input_(loop.context(), std::move(streams.input)),
        output_(loop.context(), std::move(streams.output)),
        signals_(loop.context(), streams.stop_signals.release()) {}

  std::string_view run() {
    signals_.async_wait(asio::posix::stream_descriptor::wait_read,
                        while_serving([this](const error_code&) { stop_calls("signal"); }));
    // An idle server writes nothing, so it would never learn that its client has gone.
    output_.async_wait(asio::posix::stream_descriptor::wait_error,
                       while_serving([this](const error_code& error) {
                         if (!error) lose_output();
                       }));
    if (client_.has_gateway()) listen_for_changes();
    proceed();
    loop_.run();
    return reason_;
  }

 private:
  enum class phase {
    serving,
    draining,  // The input has ended, and pending calls have a grace to finish.
    stopping,  // Calls have been told to stop, and the last replies are going out.
  };

  /// Asio still runs a handler after its object has been destroyed.
  template <class Handler>
  struct guarded_handler {
    std::weak_ptr<void> alive;
    Handler handler;

    template <class... Arguments>
    void operator()(Arguments&&... arguments) {
      if (!alive.expired()) handler(std::forward<Arguments>(arguments)...);
    }
  };

  template <class Handler>
  guarded_handler<Handler> while_serving(Handler handler) {
    return {alive_, std::move(handler)};
  }

  void listen_for_changes() try {
    client_.listen({while_serving([this](const std::string& notice) {
                      if (!client_.negotiated().empty()) route_.finish(notice);
                    }),
                    [](const auto&) {}});
  } catch (const failure&) {
    // Our own tools do not depend on the catalog, and a call of another says what is wrong.
  }

  /// Does whatever the last event has made possible.
  void proceed() {
    if (std::exchange(proceeding_, true)) return;
    while (!unread_.empty() && can_take_requests()) {
      if (const auto message = framer_.take(unread_)) client_.receive(*message, route_);
    }
    if (unread_.empty() && can_take_requests()) read();
    write();
    proceeding_ = false;
    if (phase_ == phase::serving || !client_.is_idle()) return;
    if (sending_.empty()) loop_.stop();
    if (phase_ == phase::draining) stop_calls(reason_);
  }

  bool can_take_requests() const {
    return phase_ == phase::serving && client_.has_room() && !is_congested();
  }

  bool is_congested() const { return sending_.size() - sent_ + unsent_.size() > max_unsent_bytes; }

  void read() {
    if (std::exchange(reading_, true)) return;
    input_.async_read_some(asio::buffer(buffer_),
                           while_serving([this](const error_code& error, std::size_t size) {
                             reading_ = false;
                             unread_ = {buffer_.data(), size};
                             if (error && phase_ == phase::serving) end_input();
                             proceed();
                           }));
  }

  void end_input() {
    phase_ = phase::draining;
    reason_ = "end_of_input";
    timer_ = loop_.after(limits_.shutdown_grace, [this] { stop_calls(reason_); });
    if (const auto last = framer_.finish()) client_.receive(*last, route_);
  }

  void send(std::string_view line) {
    if (!output_lost_) unsent_.append(line).append("\n");
  }

  void write() {
    if (writing_ || (sending_.empty() && unsent_.empty())) return;
    if (sending_.empty()) sending_.swap(unsent_);
    writing_ = true;
    output_.async_write_some(asio::buffer(sending_) + sent_,
                             while_serving([this](const error_code& error, std::size_t size) {
                               writing_ = false;
                               sent_ += size;
                               if (error || sent_ == sending_.size()) sending_.resize(sent_ = 0);
                               if (error) lose_output();
                               if (phase_ == phase::stopping) exit_soon();
                               proceed();
                             }));
  }

  void lose_output() {
    output_lost_ = true;
    unsent_.clear();
    client_.note_peer_gone();
    stop_calls("output_closed");
  }

  void stop_calls(std::string_view reason) {
    if (phase_ == phase::stopping) return;
    if (phase_ == phase::serving) reason_ = reason;
    phase_ = phase::stopping;
    client_.stop_calls();
    exit_soon();
    proceed();
  }

  void exit_soon() {
    timer_ = loop_.after(flush_patience, [this] { loop_.stop(); });
  }

  os::event_loop& loop_;
  connection& client_;
  const limit_settings& limits_;
  line_framer framer_;
  borrowed_stream input_;
  borrowed_stream output_;
  asio::posix::stream_descriptor signals_;
  os::subscription timer_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();

  phase phase_ = phase::serving;
  std::string_view reason_ = "supervisor_failed";
  std::array<char, 64 * kib> buffer_{};
  std::string_view unread_;  // What remains of the last read.
  std::string sending_;      // Asio reads this one, so new replies gather in the next.
  std::string unsent_;
  std::size_t sent_ = 0;
  bool reading_ = false;
  bool writing_ = false;
  bool proceeding_ = false;
  bool output_lost_ = false;

  const reply_route route_{while_serving([this](const std::string& progress) {
                             if (!is_congested()) send(progress);
                             proceed();
                           }),
                           while_serving([this](const std::optional<std::string>& reply) {
                             if (reply) send(*reply);
                             proceed();
                           })};
};

}  // namespace

stdio_streams take_over_stdio() {
  stdio_streams taken{os::duplicate(STDIN_FILENO), os::duplicate(STDOUT_FILENO)};
  os::checked(::dup2(os::open_file("/dev/null", O_RDONLY).get(), STDIN_FILENO), "dup2");
  os::checked(::dup2(STDERR_FILENO, STDOUT_FILENO), "dup2");
  return taken;
}

os::descriptor hold_stop_signals() {
  return os::take_over_signals({SIGTERM, SIGINT, SIGHUP});
}

std::string_view serve_stdio(os::event_loop& loop, connection& client, const limit_settings& limits,
                             stdio_streams streams) {
  return stdio_server{loop, client, limits, std::move(streams)}.run();
}

}  // namespace bulkhead
