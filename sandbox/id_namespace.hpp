#pragma once

/// The user namespace in which a host has power over its account's subordinate ids, as rootless
/// containers do. Each id has its own number there.
///
/// A process can join only the sandboxes that were made from its own namespace. So an *anchor*
/// keeps that standing, from one host to the next, for as long as any other process is in it.

#include <cstdint>
#include <string>

#include "base/user_ids.hpp"

namespace bulkhead::os {

/// With this argument the keeper program is an anchor.
inline constexpr const char* anchor_argument = "--anchor";

/// The ids from `first` on.
struct id_range {
  user_ids first;
  std::uint32_t count;
};

/// Enters the namespace whose anchor is in that folder, or makes both first. Call it with one
/// thread. Throws `std::runtime_error`, with the cause and the remedy.
id_range enter_id_namespace(const std::string& folder, const std::string& keeper_program);

/// Whether one was made there, and not forgotten since.
bool had_id_namespace(const std::string& folder);
void forget_id_namespace(const std::string& folder);

}  // namespace bulkhead::os
