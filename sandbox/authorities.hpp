#pragma once

/// The certificates that commands trust: the machine's, the user's own, and the gate's.

#include <string>

#include "sandbox/view.hpp"

namespace bulkhead::os {

/// Once the gate has made its authority, if it needs one.
void add_authorities(view& shown, const confinement& cell);

/// A file of certificates may hold a key as well.
std::string only_certificates(const std::string& text);

}  // namespace bulkhead::os
