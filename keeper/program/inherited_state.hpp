#pragma once

#include <string>

namespace bulkhead::os {

/// All that another process can change about this one, and that a child would inherit: priorities,
/// processors, limits and control groups. It is only good for comparing.
std::string inherited_state();

}  // namespace bulkhead::os
