#pragma once

#include "changes/store/store.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

/// In git's format, without secrets. Where contents cannot be shown, a line says why.
std::string diff_of(const changes::row& shown, const changes::store& kept, const workspace& place);

}  // namespace bulkhead
