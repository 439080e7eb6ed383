#pragma once

/// Ports of this machine that no sandboxed command reaches, whatever has been allowed. The mark is
/// an abstract socket, so every gate sees it, whatever its state folder, and it ends with its
/// process.

#include <cstdint>

#include "base/descriptor.hpp"

namespace bulkhead::os {

/// For as long as the descriptor is open. Throws `std::system_error`.
[[nodiscard]] descriptor close_port_to_sandboxes(std::uint16_t port);

bool is_closed_to_sandboxes(std::uint16_t port);

}  // namespace bulkhead::os
