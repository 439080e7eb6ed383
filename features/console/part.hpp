#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

extern const part console_part;

}  // namespace bulkhead::cli
