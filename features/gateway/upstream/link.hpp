#pragma once

#include <memory>

#include "base/event_loop.hpp"
#include "base/worker_pool.hpp"
#include "features/gateway/catalog/upstream_setup.hpp"
#include "features/gateway/upstream/inbox.hpp"
#include "keeper/client.hpp"

namespace bulkhead {

/// The most that is read of one message. A policy's limit applies after redaction.
inline constexpr std::size_t max_upstream_message_bytes = 16 * mib;

/// A larger one is parsed and redacted off the loop.
inline constexpr std::size_t small_message_bytes = 32 * kib;

/// Carries messages to one outside server, and puts what comes back in an inbox. For the loop's
/// thread only. Its end stops the server's process, or ends its session.
class upstream_link {
 public:
  upstream_link() = default;
  upstream_link(const upstream_link&) = delete;
  upstream_link& operator=(const upstream_link&) = delete;
  virtual ~upstream_link() = default;

  virtual void send(const json& message, http::header_list headers) = 0;

  /// The reply to that request is no longer wanted.
  virtual void cancel(std::int64_t id, mcp::era era) = 0;

  /// Has changes of its lists reported: through this request, or in the handshake era without.
  virtual void watch(const std::optional<json>& listen_request, http::header_list headers) = 0;

  /// What its sandbox has refused it by now.
  virtual std::vector<blocked_access> refusals() { return {}; }
  /// How many of those it has heard of, which takes no system call.
  virtual std::size_t known_refusals() const { return 0; }
};

struct link_means {
  os::event_loop& loop;
  os::worker_pool& threads;
  const os::keeper_program& keeper;
};

std::unique_ptr<upstream_link> link_to(const launch& command, const link_means& means,
                                       std::shared_ptr<link_inbox> inbox);
std::unique_ptr<upstream_link> link_to(const remote_server& remote, const link_means& means,
                                       std::shared_ptr<link_inbox> inbox);

inline json cancellation_of(std::int64_t id) {
  return mcp::notification("notifications/cancelled", {{"requestId", id}});
}

}  // namespace bulkhead
