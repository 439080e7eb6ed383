#pragma once

#include "config/settings.hpp"

namespace bulkhead {

inline constexpr const char* execution_switch = "external_mcp_execution_enabled";

/// Its keys of `[governance]`, and `[gateway]`.
struct gateway_settings {
  bool mcp_governance_enabled = true;
  bool external_mcp_execution_enabled = false;
  std::size_t tool_search_above = 40;  // 0 for never.

  bool executes() const { return mcp_governance_enabled && external_mcp_execution_enabled; }
  /// Unless it executes: the setting that is in the way.
  const char* closed_switch() const {
    return mcp_governance_enabled ? execution_switch : "mcp_governance_enabled";
  }
  bool operator==(const gateway_settings&) const = default;
};

inline const gateway_settings& gateway_of(const settings& chosen) {
  return chosen.parts.of<gateway_settings>();
}

}  // namespace bulkhead
