#pragma once

/// The user's answers about hosts. They are in plain files, which a gate follows with no server.

#include <cstdint>
#include <string>
#include <vector>

#include "messages/network_access.hpp"

namespace bulkhead::os {

struct host_list {
  /// A file that is missing or damaged allows nothing.
  static host_list in_file(const std::string& path);
  /// Durably, and whole or not at all. One writer at a time.
  void save(const std::string& path) const;

  bool operator==(const host_list&) const = default;

  std::vector<std::string> allowed;
  std::vector<std::string> refused;  // The user is not asked about them again.
  /// The host of the last question that got no answer, a space, and a word that is new each time.
  std::string unanswered;
};

/// Its hosts and those of its lists, as they are now.
std::vector<std::string> hosts_allowed_by(const network_access& network);
bool reaches_every_public_host(const network_access& network);

/// A credential may go there in the clear, so no command may stand in for the machine's service.
bool is_port_of_credential(const network_access& network, std::uint16_t port);

}  // namespace bulkhead::os
