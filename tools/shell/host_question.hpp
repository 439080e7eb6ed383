#pragma once

/// Asking the user about a host for which a command's connection waits.

#include "tools/tool.hpp"

namespace bulkhead {

side_question question_about_host(const std::string& label, const workspace& place);

/// The method that takes the answer. No client can name it.
tool host_answer(const workspace& place);

}  // namespace bulkhead
