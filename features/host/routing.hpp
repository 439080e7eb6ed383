#pragma once

/// What each of a host's loops needs to tell whose request it has.

#include "features/host/host_commons.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

/// What a front says of a request that it has no route of its own for.
inline constexpr const char* front_header = "Bulkhead-Front";

/// /t/NAME/SECTION/REST
struct tenant_path {
  static std::optional<tenant_path> in(std::string_view path);

  bool is_mcp() const { return section == "mcp" && rest.empty(); }

  std::string_view name;
  std::string_view section;
  std::string_view rest;
};

/// The number of the loop of the tenant that it is for. Empty if it is for the host itself.
std::optional<std::size_t> loop_for(const http::request& request, const host_rules& rules,
                                    const tenant_directory& directory);

http::response no_such_route();

/// For whatever a route throws.
void answer_failure(http_exchange& exchange, const std::exception& error, os::event_log& log);

}  // namespace bulkhead
