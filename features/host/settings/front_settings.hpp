#pragma once

/// `[front]`: one nginx before several hosts. docs/scaling.md explains it.

#include <map>

#include "features/host/settings/host_settings.hpp"

namespace bulkhead {

struct front_settings {
  http::url public_url;
  nginx_settings nginx;
  std::map<std::string, http::authority> hosts;
  std::map<std::string, std::string> host_of_tenant;
  std::optional<std::filesystem::path> authority;  // Empty if the hosts are spoken to in the clear.
};

/// Empty if the file has no such table.
std::optional<front_settings> read_front(settings_table table);

}  // namespace bulkhead
