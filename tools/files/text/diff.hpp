#pragma once

#include "tools/files/text/edit.hpp"

namespace bulkhead::files {

struct diff_text {
  std::string text;
  bool truncated = false;
};

/// The hunks of a unified diff. Only the lines around what was edited are compared, so its cost
/// does not depend on the size of the file.
diff_text diff_of(std::string_view before, const edited_text& after, std::size_t max_bytes);

}  // namespace bulkhead::files
