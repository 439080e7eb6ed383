#pragma once

#include "sandbox/network/program/async.hpp"

namespace bulkhead::gate {

/// Passes bytes both ways until both have ended, without copying them. If the other side is a
/// server of ssh, `ssh_greeting` gets what it first sends, which shows its key in the clear.
task<> relay(tcp::socket& one, tcp::socket& other, std::string* ssh_greeting = nullptr);

}  // namespace bulkhead::gate
