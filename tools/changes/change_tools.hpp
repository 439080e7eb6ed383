#pragma once

/// The work of `fs_changes` and `fs_undo`, which `bulkhead changes` and `bulkhead undo` do with no
/// server. These block, and throw `failure` or `std::system_error`.

#include "tools/files/walk/budget.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

tool_result show_changes(const arguments& given, files::allowance& left, const workspace& place);
tool_result undo_changes(const arguments& given, files::allowance& left, const workspace& place);

}  // namespace bulkhead
