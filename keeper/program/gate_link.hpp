#pragma once

/// The keeper's side of sandbox/network/gate_protocol.hpp. The gate is started when it is first
/// needed, and again if it dies. It ends when the sandbox does.

#include <poll.h>

#include <span>

#include "base/record_channel.hpp"
#include "sandbox/blocked_list.hpp"
#include "sandbox/namespaces.hpp"

namespace bulkhead::os {

class gate_link {
 public:
  static constexpr std::size_t source_count = 3;

  /// `shared` is null for walls of Landlock. Completes the view. Throws `std::runtime_error`.
  gate_link(const confinement& cell, view& shown, const shared_namespaces* shared);

  int brokers_end() const { return ours_.get(); }

  const network_access& network() const { return cell_.network; }

  void begin_command(bool may_ask);
  void pass_on_visit(const descriptor& visitor, const descriptor& inside, const endpoint& server);

  std::array<pollfd, source_count> sources() const;
  /// `polled` is those, after a poll.
  void read_news(std::span<const pollfd, source_count> polled, blocked_list& blocked);

  const std::vector<std::string>& hosts() const { return hosts_; }
  const std::string& awaited_host() const { return awaited_host_; }

 private:
  void start();
  void start_for_command(blocked_list& blocked);
  void take(const record& news, blocked_list& blocked);

  const confinement& cell_;
  const view& shown_;
  descriptor ours_;
  descriptor theirs_;
  descriptor resolver_;
  descriptor lifeline_;  // The gate's output. Empty while it does not run.
  bool may_ask_ = false;
  std::vector<std::string> hosts_;
  std::string awaited_host_;
};

}  // namespace bulkhead::os
