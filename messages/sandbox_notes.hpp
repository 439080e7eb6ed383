#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace bulkhead {

/// Something that the sandbox refused a command.
struct blocked_access {
  std::string kind;  // "host", "read" or "write"
  std::string target;
  std::string remedy;

  bool operator==(const blocked_access&) const = default;
};

/// A port on which a job listens, and where the user finds it.
struct opened_port {
  std::uint16_t port = 0;
  std::string url;

  bool operator==(const opened_port&) const = default;
};

/// What the sandbox has seen of one command.
struct sandbox_notes {
  std::vector<blocked_access> blocked;
  std::vector<std::string> hosts;       // That it has contacted.
  std::vector<std::string> unrecorded;  // The first paths that it changed with no journal to tell.

  // These two hold only while it runs.
  std::vector<opened_port> ports;
  std::string awaited_host;  // A connection waits for the user's answer about it.

  bool operator==(const sandbox_notes&) const = default;
};

}  // namespace bulkhead
