#pragma once

#include <string>

namespace bulkhead::os {

/// All that another process can change about this one, and that a child would inherit: priorities,
/// processors, limits and control groups. It is only good for comparing.
std::string heritable_state();

}  // namespace bulkhead::os
