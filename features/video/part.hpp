#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

extern const part video_part;

}  // namespace bulkhead::cli
