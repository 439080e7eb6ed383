#include "transport/stdio_server.hpp"

#include <csignal>

#include "transport/line_pump.hpp"

namespace bulkhead {
namespace {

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
        lines_(loop, std::move(streams.input), std::move(streams.output), limits.max_request_bytes,
               [this] { note_change(); }),
        signal_(loop.when_readable(std::move(streams.stop_signals),
                                   [this] { stop_calls("signal"); })) {}

  std::string_view run() {
    if (client_.has_changing_lists()) listen_for_changes();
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

  void listen_for_changes() try {
    client_.listen({[this, alive = std::weak_ptr{alive_}](const std::string& notice) {
                      if (!alive.expired() && !client_.negotiated().empty()) send(notice);
                    },
                    [](const auto&) {}});
  } catch (const failure&) {
    // Our own tools do not depend on the registry, and a call of another says what is wrong.
  }

  void note_change() {
    if (phase_ == phase::stopping) exit_soon();  // The client is still taking its replies.
    if (lines_.has_ended() && phase_ == phase::serving) end_input();
    if (lines_.is_deaf()) {
      client_.note_peer_gone();
      stop_calls("output_closed");
    }
    proceed();
  }

  /// Does whatever the last event has made possible.
  void proceed() {
    if (std::exchange(is_proceeding_, true)) return;
    while (phase_ == phase::serving && client_.has_room() && !is_congested()) {
      const auto message = lines_.take_line();
      if (!message) break;
      client_.receive(*message, route_);
    }
    is_proceeding_ = false;
    if (phase_ == phase::serving || !client_.is_idle()) return;
    if (lines_.unsent_bytes() == 0) loop_.stop();
    if (phase_ == phase::draining) stop_calls(reason_);
  }

  bool is_congested() const { return lines_.unsent_bytes() > max_unsent_bytes; }

  void send(const std::optional<std::string>& line) {
    if (line) lines_.send(*line);
    proceed();
  }

  void end_input() {
    phase_ = phase::draining;
    reason_ = "end_of_input";
    timer_ = loop_.after(limits_.shutdown_grace, [this] { stop_calls(reason_); });
    if (const auto last = lines_.take_line()) client_.receive(*last, route_);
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
  line_pump lines_;
  os::subscription signal_;
  os::subscription timer_;
  phase phase_ = phase::serving;
  std::string_view reason_ = "supervisor_failed";
  bool is_proceeding_ = false;

  /// The connection keeps its routes for longer than this object lives.
  const std::shared_ptr<void> alive_ = std::make_shared<bool>();
  const reply_route route_{
      [this, alive = std::weak_ptr{alive_}](const std::string& progress) {
        if (!alive.expired() && !is_congested()) send(progress);
      },
      [this, alive = std::weak_ptr{alive_}](const std::optional<std::string>& reply) {
        if (!alive.expired()) send(reply);
      }};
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
