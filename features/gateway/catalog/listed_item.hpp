#pragma once

/// An approved definition's items as a policy has clients see them.

#include "features/gateway/catalog/revision.hpp"
#include "features/gateway/catalog/schemas.hpp"

namespace bulkhead {

struct listed_item {
  const mcp::item_kind* kind;
  std::string own_name;  // As its server knows it.
  std::string name;      // As clients do.
  std::string permission;
  std::optional<std::string> withheld;  // Why no policy can enable it.
  json definition;                      // As it is listed.
  mirrored_arguments mirrored;

  bool is_open() const { return permission == "enabled" && !withheld; }
};

std::vector<listed_item> items_of(const manifest& described, const upstream_policy& policy);

/// Why one of the tool's schemas does not fit its dialect.
std::optional<std::string> schema_fault_of(const json& tool);

/// Whether an RFC 6570 template could give this URI.
bool fits_template(std::string_view uri_template, std::string_view uri);

}  // namespace bulkhead
