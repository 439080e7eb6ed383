#pragma once

#include "app/part.hpp"

namespace bulkhead::cli {

extern const part acp_part;

}  // namespace bulkhead::cli
