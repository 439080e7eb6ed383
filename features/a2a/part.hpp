#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

extern const part a2a_part;

}  // namespace bulkhead::cli
