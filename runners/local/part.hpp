#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

extern const part local_part;

}  // namespace bulkhead::cli
