#pragma once

#include <map>

#include "changes/journal.hpp"

namespace bulkhead::changes {

/// Files that had several names when these steps changed them, and the names that they have now. A
/// step knows only the name that it went through, so this searches the roots, as far as a bound.
std::multimap<std::uint64_t, std::string> other_names(const std::vector<step>& steps,
                                                      const tree& files,
                                                      const std::vector<std::string>& roots);

}  // namespace bulkhead::changes
