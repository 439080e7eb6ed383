#include "keeper/program/terminal.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

namespace bulkhead::os {
namespace {

/// The kernel silently drops what a line has beyond 4095 bytes.
constexpr std::size_t max_line_bytes = 4000;

bool is_line_buffered(const termios& mode) {
  return (mode.c_lflag & ICANON) != 0;
}

std::string key(const termios& mode, int which) {
  return {static_cast<char>(mode.c_cc[which])};
}

descriptor open_master(const std::string& source) try {
  return open_file(source, O_RDWR | O_NOCTTY | O_NONBLOCK);
} catch (const std::system_error& error) {
  if (error.code() != std::errc::no_space_on_device) throw;
  throw std::runtime_error{
      "no terminal is free (the sysctl kernel.pty.max)"};  // It is no full disk.
}

}  // namespace

terminal::terminal(const std::string& source, terminal_size size)
    : master_(open_master(source)), screen_(size) {
  checked(::unlockpt(master_.get()), "unlockpt");
  slave_ = descriptor{
      checked(::ioctl(master_.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "TIOCGPTPEER")};
  auto wanted = mode();
  wanted.c_iflag = (wanted.c_iflag | IUTF8) & ~tcflag_t{IXON};  // Ctrl-S would look like a hang.
  checked(::tcsetattr(slave_.get(), TCSANOW, &wanted), "tcsetattr");
  set_window(size);
}

void terminal::set_window(terminal_size size) const {
  const winsize window{static_cast<unsigned short>(size.rows),
                       static_cast<unsigned short>(size.cols)};
  checked(::ioctl(master_.get(), TIOCSWINSZ, &window), "TIOCSWINSZ");
}

std::string terminal::name() const {
  return ::ptsname(master_.get());
}

descriptor terminal::open_output() const {
  return descriptor{checked(::fcntl(master_.get(), F_DUPFD_CLOEXEC, 0), "dup")};
}

bool terminal::type(const terminal_input& input) {
  const auto now = mode();
  if ((now.c_lflag & ISIG) != 0 && input.text.starts_with(key(now, VINTR))) {
    // Ctrl-C discards unread input anyway, and must not wait behind it.
    backlog_.clear();
    ends_input_ = false;
    ::tcflush(slave_.get(), TCIFLUSH);
  }
  if (ends_input_ || backlog_.size() + input.text.size() > max_backlog_bytes) return false;
  backlog_ += input.text;
  ends_input_ = input.ends_input;
  feed();
  return true;
}

bool terminal::may_echo() const {
  const auto now = mode();
  return (now.c_lflag & ECHO) != 0 || !is_line_buffered(now);
}

void terminal::show(std::string_view output) {
  auto answer = screen_.show(output);
  // Binary output asks by chance, and the answer would spoil the next line. A program that means it
  // takes single keys, but for a script that asks where the cursor is.
  if (!answer.empty() && (answer.ends_with('R') || !is_line_buffered(mode())))
    type({std::move(answer)});
}

terminal_view terminal::look(row_form form) {
  auto view = screen_.look(form);
  pollfd input{slave_.get(), POLLIN, 0};  // Polling also delivers what is on its way there.
  view.has_unread_input =
      fd_to_feed() >= 0 || (::poll(&input, 1, 0) > 0 && input.revents == POLLIN);
  view.foreground_group = ::tcgetpgrp(master_.get());
  view.has_reader = has_reader();
  view.is_line_buffered = is_line_buffered(mode());
  return view;
}

void terminal::resize(terminal_size size) {
  screen_.resize(size);
  set_window(size);
}

/// Readers take turns, so a read of nothing that may not wait fails just while another is waiting.
bool terminal::has_reader() const {
  const descriptor probe{
      ::ioctl(master_.get(), TIOCGPTPEER, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  char none = 0;
  return ::read(probe.get(), &none, 0) < 0 && errno == EAGAIN;
}

void terminal::feed() {
  const auto now = mode();
  while (fd_to_feed() >= 0 && write_next(now)) {
  }
  if (backlog_.empty()) backlog_.shrink_to_fit();
}

termios terminal::mode() const {
  termios now{};
  ::tcgetattr(master_.get(), &now);
  return now;
}

bool terminal::write_next(const termios& now) {
  if (!is_line_buffered(now)) line_bytes_ = 0;
  if (backlog_.empty() || line_bytes_ == max_line_bytes) {
    // Ctrl-D hands over a line that has begun, and ends the input only where none has.
    const bool is_the_end = line_bytes_ == 0;
    if (write(key(now, VEOF), now) == 0) return false;
    if (is_the_end) ends_input_ = false;
    return true;
  }
  const auto written =
      write(std::string_view{backlog_}.substr(0, max_line_bytes - line_bytes_), now);
  backlog_.erase(0, written);
  return written > 0;
}

std::size_t terminal::write(std::string_view bytes, const termios& now) {
  const auto count = ::write(master_.get(), bytes.data(), bytes.size());
  bytes = bytes.substr(0, static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  const auto end = bytes.find_last_of("\n\r" + key(now, VEOF) + key(now, VINTR) + key(now, VKILL));
  line_bytes_ = end == std::string_view::npos ? line_bytes_ + bytes.size() : bytes.size() - end - 1;
  return bytes.size();
}

}  // namespace bulkhead::os
