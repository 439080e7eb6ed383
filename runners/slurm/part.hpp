#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

extern const part slurm_part;

}  // namespace bulkhead::cli
