#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/local_client.hpp"
#include "base/child.hpp"
#include "messages/line_framer.hpp"

namespace bulkhead::cli {

/// A server as its client sees it: a process behind two pipes, asked one thing at a time.
/// Whatever a client could not work with throws `std::runtime_error`.
class probed_server {
 public:
  static constexpr milliseconds patience{20'000};

  probed_server(const std::vector<std::string>& command,
                const std::vector<std::string>& environment);

  /// The request's `result`.
  json ask(const std::string& method, json params = json::object());
  void initialize();

  call_reply attempt(const std::string& tool, json arguments);
  /// The `structuredContent` of a call that must succeed.
  json call(const std::string& tool, json arguments = json::object());

  /// As tunnel-client does: the input is closed, and SIGTERM follows at once.
  /// Returns the exit status, or nothing if it would not end.
  std::optional<int> stop();

  std::string standard_error() const { return errors_.text(); }

 private:
  void send(json message);
  json await_response(const std::string& id);
  std::string read_line(steady_clock::time_point deadline);
  [[noreturn]] void give_up(const std::string& cause);
  std::string account_of_end();

  os::pipe_ends requests_ = os::make_pipe();
  os::pipe_ends replies_ = os::make_pipe();
  os::output_capture errors_;
  os::child process_;
  line_framer framer_{16 * mib};
  std::string unread_;
  int requests_sent_ = 0;
  std::optional<std::string> broken_;  // Once it is, later checks need not wait to learn so.
};

}  // namespace bulkhead::cli
