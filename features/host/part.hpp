#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

extern const part host_part;

}  // namespace bulkhead::cli
