#pragma once

/// What a command may reach and use.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "base/user_ids.hpp"
#include "messages/change_keeping.hpp"
#include "messages/network_access.hpp"
#include "messages/sandbox_notes.hpp"

namespace bulkhead {

/// What keeps a command in. Landlock stands in where the kernel refuses namespaces.
enum class sandbox_kind : std::uint8_t { namespaces, landlock };

constexpr const char* name_of(sandbox_kind kind) {
  return kind == sandbox_kind::namespaces ? "namespaces" : "landlock";
}

/// Every sandboxed command has this variable, set to the name of the kind.
inline constexpr const char* sandbox_variable = "BULKHEAD_SANDBOX";

/// The home of a sandbox that is nobody's own, such as a tenant's.
inline constexpr const char* sandbox_home = "/home/sandbox";

inline constexpr std::uint64_t default_scratch_bytes = std::uint64_t{20} << 30;

/// Another name for a root, which a sandbox shows as a link.
struct path_alias {
  std::string link;
  std::string target;

  bool operator==(const path_alias&) const = default;
};

/// What the user has allowed beyond the settings.
struct granted_paths {
  std::vector<std::string> to_read;
  std::vector<std::string> to_write;

  bool operator==(const granted_paths&) const = default;
};

/// What all of a tenant's commands may use together.
struct machine_share {
  std::uint64_t memory_bytes = 0;
  std::uint64_t processes = 0;
  std::uint64_t disk_bytes = 0;  // Its roots, /tmp, home and kept changes.

  bool operator==(const machine_share&) const = default;
};

/// Stands for the port in a `preview_url`.
inline constexpr std::string_view port_placeholder = "PORT";

/// One workspace's sandbox. Its paths are absolute, and free of links but for `toolchains`.
struct confinement {
  std::string folder;  // Holds what lasts between commands, such as /tmp and the private home.
  std::vector<std::string> roots;
  std::vector<std::string> read_roots;
  std::vector<std::string> hidden;  // Out of reach, even inside one of those.
  std::vector<path_alias> aliases;
  std::vector<std::string> devices;  // Patterns.
  network_access network;
  std::optional<change_keeping> changes;
  bool needs_namespaces = false;  // It has neighbours under the same user id.
  std::uint64_t max_scratch_bytes = default_scratch_bytes;
  milliseconds retention = std::chrono::days{7};
  std::string user;  // The names of our own ids, which a keeper cannot look up.
  std::string group;

  // Only one person's own workspace has these.
  std::string home;
  std::vector<std::string> toolchains;  // As the server's PATH and the like name them.
  granted_paths granted;
  std::string allow_flags;  // What `bulkhead allow` needs to find the state, each after a space.

  // Only a tenant has these.
  std::optional<machine_share> share;
  std::optional<os::user_ids> ids;  // If it has its own.
  std::string preview_url;          // Empty if its jobs' ports have none.

  bool is_personal() const { return !home.empty(); }
  bool operator==(const confinement&) const = default;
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
