#pragma once

#include "sandbox/network/program/async.hpp"

namespace bulkhead::gate {

/// Passes bytes both ways until both have ended. They never leave the kernel.
task<> relay(tcp::socket& one, tcp::socket& other);

}  // namespace bulkhead::gate
