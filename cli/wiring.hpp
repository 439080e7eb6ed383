#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

/// All that this program is made of.
part_list all_parts();

}  // namespace bulkhead::cli
