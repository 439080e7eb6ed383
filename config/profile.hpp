#pragma once

#include <cstddef>
#include <string_view>

namespace bulkhead {

/// Which tools a server offers, and how many calls it works on at once unless told otherwise.
struct profile {
  std::string_view name;
  bool runs_commands;
  bool writes_files;
  std::size_t max_concurrent;
  std::size_t tunnel_queue;  // Requests that tunnel-client takes on beyond those it is serving.
};

inline constexpr profile default_profile{"broad-agent", true, true, 4, 1};

/// Throws `settings_error`.
profile profile_named(std::string_view name);

}  // namespace bulkhead
