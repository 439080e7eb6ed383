#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "base/rate_limit.hpp"
#include "features/gateway/upstream/mcp_client.hpp"
#include "governance/redaction.hpp"
#include "messages/sandbox_notes.hpp"

namespace bulkhead {

struct link_ending {
  std::string cause;   // In our own words.
  std::string detail;  // In the server's, which are never logged.
  bool is_session_gone = false;
  std::vector<blocked_access> refusals;  // By its sandbox.

  bool wants_login() const { return cause.ends_with("HTTP 401"); }

  /// Both, redacted and printable.
  std::string text(const redactor& secrets) const;
};

/// The way from a link to its client. It holds back a link that brings much that nobody asked for,
/// so a flood costs the loop little. Thread-safe.
class link_inbox {
 public:
  using item = std::variant<mcp::server_message, link_ending>;

  /// `wake` is called, on any thread, when there is something to take.
  explicit link_inbox(std::function<void()> wake) : wake_(std::move(wake)) {}

  /// For a link on the loop, which must read no more while a pause is due.
  void add(item next);
  std::optional<milliseconds> pause_due();

  /// For a link's own thread: both of those, after waiting for room.
  void put(item next);

  std::vector<item> take();
  void note_unasked(std::size_t messages);
  void close();

 private:
  std::mutex mutex_;
  std::condition_variable room_;
  std::function<void()> wake_;  // Empty once it is closed.
  std::vector<item> items_;
  rate_limit unasked_{1000};
  std::size_t unpaid_ = 0;
};

}  // namespace bulkhead
