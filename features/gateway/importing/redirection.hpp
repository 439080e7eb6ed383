#pragma once

#include "features/gateway/importing/client_entry.hpp"

namespace bulkhead::cli {

struct imported_entry {
  client_entry entry;
  upstream_policy policy;
};

/// Puts Bulkhead's entry in the place of those. Returns each file that it changed, with its backup.
/// Throws `settings_error`.
std::map<std::filesystem::path, std::filesystem::path> redirect(
    const client& target, client_launch own, const std::vector<imported_entry>& imported,
    const std::filesystem::path& state_dir);

}  // namespace bulkhead::cli
