#include "cli/attach.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <re2/re2.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/failure.hpp"
#include "keeper/terminal_client.hpp"

namespace bulkhead::cli {
namespace {

constexpr char detach_key = 0x1d;  // Ctrl-]
constexpr useconds_t between_frames_us = 15'000;
constexpr int keeper_check_ms = 1000;  // One that is killed writes nothing.

/// The emulator is confined because a job might take it over, so it is not trusted here either.
bool is_text_and_style(const std::string& row) {
  static const RE2 harmless{R"((?:\P{Cc}|\x1b\[[0-9;]*m)*)"};
  return RE2::FullMatch(row, harmless);
}

/// The user's terminal, with every key passed on and its own screen set aside.
class borrowed_terminal {
 public:
  borrowed_terminal() {
    os::checked(::tcgetattr(STDIN_FILENO, &usual_), "tcgetattr");
    auto raw = usual_;
    ::cfmakeraw(&raw);
    ::tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    write("\x1b[?1049h\x1b[?7l");
  }
  borrowed_terminal(const borrowed_terminal&) = delete;
  borrowed_terminal& operator=(const borrowed_terminal&) = delete;

  ~borrowed_terminal() {
    write("\x1b[0m\x1b[?1l\x1b[?7h\x1b[?25h\x1b[?1049l");
    // What was typed for the job, such as a password, is not for the user's shell.
    ::tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual_);
  }

  /// Clears it, and gives the room that is left above a last line with `status`.
  terminal_size lay_out(std::string_view status) {
    winsize window{};
    if (::ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) != 0 || window.ws_row == 0) window = {24, 80};
    write(fmt::format("\x1b[0m\x1b[2J\x1b[{};1H\x1b[7m{}\x1b[0m", window.ws_row,
                      status.substr(0, window.ws_col)));
    drawn_.clear();
    return {window.ws_row - 1, window.ws_col};
  }

  void draw(const os::screen_image& screen) {
    std::string frame = "\x1b[?25l";
    drawn_.resize(screen.rows.size());
    for (std::size_t row = 0; row < screen.rows.size(); ++row) {
      if (drawn_[row] != screen.rows[row] && is_text_and_style(screen.rows[row]))
        frame += fmt::format("\x1b[{};1H\x1b[2K{}\x1b[0m", row + 1, screen.rows[row]);
    }
    drawn_ = screen.rows;
    write(frame + fmt::format("\x1b[{};{}H\x1b[?1{}\x1b[?25{}", screen.cursor_row + 1,
                              screen.cursor_col + 1, screen.has_application_keys ? 'h' : 'l',
                              screen.shows_cursor ? 'h' : 'l'));
  }

 private:
  static void write(std::string_view bytes) try {
    os::write_all(STDOUT_FILENO, bytes);
  } catch (const std::system_error&) {
    // The terminal has gone, which its input will tell.
  }

  termios usual_{};
  std::vector<std::string> drawn_;
};

std::string read_some(int fd) {
  std::array<char, 4096> bytes{};
  const auto count = std::max<ssize_t>(::read(fd, bytes.data(), bytes.size()), 0);
  return {bytes.data(), static_cast<std::size_t>(count)};
}

/// False once the user has detached.
bool pass_keys(const os::job_folder& folder) try {
  const auto keys = read_some(STDIN_FILENO);
  const auto end = keys.find(detach_key);
  os::type_into(folder, {keys.substr(0, end)});
  return !keys.empty() && end == std::string::npos;
} catch (const failure&) {
  return true;  // As at any terminal whose program reads nothing, the keys are lost.
}

bool is_resize(const os::descriptor& signals) {
  signalfd_siginfo signal{};
  return ::read(signals.get(), &signal, sizeof signal) > 0 && signal.ssi_signo == SIGWINCH;
}

void relay(const os::job_folder& folder, const std::string& status) {
  const auto signals = os::take_over_signals({SIGWINCH, SIGTERM, SIGHUP, SIGINT});
  const os::descriptor output{::inotify_init1(IN_CLOEXEC)};
  const bool is_told =
      ::inotify_add_watch(output.get(), folder.path().c_str(), IN_MODIFY | IN_MOVED_TO) >= 0;
  borrowed_terminal own;
  os::resize_terminal(folder, own.lay_out(status));
  for (;;) {
    const auto evidence = folder.inspect();
    if (evidence.exit || !evidence.keeper_alive) return;
    if (const auto view = os::look_at_terminal(folder, os::row_form::painted); view && view->screen)
      own.draw(*view->screen);
    std::array sources{pollfd{STDIN_FILENO, POLLIN, 0}, pollfd{signals.get(), POLLIN, 0},
                       pollfd{output.get(), POLLIN, 0}};
    ::poll(sources.data(), sources.size(), is_told ? keeper_check_ms : keeper_check_ms / 20);
    if (sources[0].revents != 0 && !pass_keys(folder)) return;
    if (sources[1].revents != 0) {
      if (!is_resize(signals)) return;
      os::resize_terminal(folder, own.lay_out(status));
    }
    if (sources[2].revents != 0) {
      ::usleep(between_frames_us);
      read_some(output.get());
    }
  }
}

}  // namespace

void attach_terminal(const os::job_folder& folder, const std::string& job_id) {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDOUT_FILENO) == 0)
    throw failure{error_class::invalid_argument,
                  "Run this in a terminal. `bulkhead jobs output -f` follows a job without one."};
  const auto before = os::look_at_terminal(folder);
  if (!before || !before->screen)
    throw failure{
        error_class::conflict,
        "The job's keeper has no screen to show. `bulkhead jobs output -f` follows its output."};
  const auto restore = [&] { os::resize_terminal(folder, before->screen->size); };
  try {
    relay(folder, fmt::format(" Ctrl-] detaches, and {} goes on. ", job_id));
  } catch (const std::runtime_error&) {
    restore();
    throw;
  }
  restore();
}

}  // namespace bulkhead::cli
