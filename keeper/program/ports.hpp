#pragma once

/// The ports on which one job listens, and their doors on the machine's loopback.

#include <map>
#include <set>

#include "keeper/program/gate_link.hpp"
#include "sandbox/network/listening.hpp"

namespace bulkhead::os {

class job_ports {
 public:
  /// `shared` is null for walls of Landlock, where a job listens on the machine's loopback itself.
  /// With a `preview_url` it has no doors either, since the host leads visitors in.
  job_ports(const shared_namespaces* shared, gate_link& gate, std::string preview_url = {})
      : shared_(shared), gate_(gate), preview_url_(std::move(preview_url)) {}

  void note_listening(const endpoint& address, ino_t socket);
  /// From now on they have doors. A short command's need none.
  void open();

  void add_sources(std::vector<pollfd>& sources) const;
  /// `polled` is those, after a poll.
  void let_in(std::span<const pollfd> polled);

  /// Nothing tells us that a port was closed. So we look after each sign of life, and at each
  /// visit.
  void review_soon();
  void review_if_due();
  std::optional<steady_clock::time_point> next_review() const { return review_at_; }

  std::vector<opened_port> list() const;

 private:
  struct entry {
    ip_address address;
    std::set<ino_t> sockets;
    std::vector<descriptor> doors;  // One for each family.
    std::uint16_t outer_port = 0;   // 0 while it cannot be reached.
  };

  void open_doors(std::uint16_t port, entry& opened);
  bool is_listened_on(std::uint16_t port, entry& opened);
  void review();

  const shared_namespaces* shared_;
  gate_link& gate_;
  std::string preview_url_;
  bool is_open_ = false;
  std::optional<listening_sockets> listening_;
  std::map<std::uint16_t, entry> entries_;
  std::map<std::uint16_t, std::uint16_t> moved_;  // So that a server that restarts keeps its URL.
  std::optional<steady_clock::time_point> review_at_;
};

}  // namespace bulkhead::os
