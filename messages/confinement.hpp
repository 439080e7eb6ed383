#pragma once

/// What a command may reach and use.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace bulkhead {

inline constexpr const char* sandbox_home = "/home/sandbox";

/// Another name for a root, which a sandbox shows as a link.
struct path_alias {
  std::string link;
  std::string target;

  bool operator==(const path_alias&) const = default;
};

/// One tenant's sandbox. Its paths are absolute and free of links.
struct confinement {
  std::string folder;  // Holds what lasts between commands: /tmp, the home and the network.
  std::vector<std::string> roots;
  std::vector<std::string> read_roots;
  std::vector<std::string> hidden;  // Covered up, where a system folder would show them.
  std::vector<path_alias> aliases;
  bool has_network = false;
  std::string user;  // The names of our own ids, which a keeper cannot look up.
  std::string group;
};

/// Each is for all the processes of one command together.
struct resource_limits {
  std::optional<std::uint64_t> memory_bytes;
  std::optional<std::uint64_t> processes;
  std::optional<milliseconds> cpu_time;

  bool any() const { return memory_bytes || processes || cpu_time; }
  bool operator==(const resource_limits&) const = default;
};

}  // namespace bulkhead
