#pragma once

#include "app/command_line.hpp"

namespace bulkhead::console {

/// `bulkhead console`
void add_command(const cli::command& top);

}  // namespace bulkhead::console
