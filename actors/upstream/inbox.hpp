#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include "actors/rate_limit.hpp"
#include "governance/redaction.hpp"
#include "messages/mcp_client.hpp"

namespace bulkhead {

struct link_ending {
  std::string cause;   // In our own words.
  std::string detail;  // In the server's, which are never logged.
  bool is_session_gone = false;

  /// Both, redacted and printable.
  std::string text(const redactor& secrets) const;
};

/// The way from a link's threads to its client. It is bounded, and holds back a thread that brings
/// much that nobody asked for, so a flood costs the loop next to nothing.
class link_inbox {
 public:
  using item = std::variant<mcp::server_message, link_ending>;

  /// `wake` is called, on any thread, when there is something to take.
  explicit link_inbox(std::function<void()> wake) : wake_(std::move(wake)) {}

  /// May block until `close`.
  void put(item next);

  std::vector<item> take();
  /// A reply that it gave out was to no request.
  void note_stray();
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
