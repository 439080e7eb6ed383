#pragma once

#include "app/admin_page.hpp"

namespace bulkhead::console {

inline constexpr std::string_view path = "/console";

/// The page and all that it asks, for a host and for one person alike.
std::unique_ptr<cli::admin_site> open_site(cli::admin_view& server);

}  // namespace bulkhead::console
