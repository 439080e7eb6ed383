#pragma once

#include <string>

#include "actors/chaos_plan.hpp"
#include "app/command_line.hpp"

namespace bulkhead::cli {

/// As typed.
struct chaos_flags {
  std::string rate = "0";
  std::string seed =
      std::to_string(static_cast<std::uint32_t>(steady_clock::now().time_since_epoch().count()));
  std::string kills = std::to_string(chaos_plan{}.max_kills);
  std::string actors = "all";
  std::optional<std::string> tenant;
};

/// All but the tenant.
void add_chaos_flags(const command& to, chaos_flags& given, part_list parts);

/// Throws `usage_error`.
chaos_plan plan_from(const chaos_flags& given, part_list parts);

}  // namespace bulkhead::cli
