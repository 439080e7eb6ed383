#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

extern const part gateway_part;

}  // namespace bulkhead::cli
