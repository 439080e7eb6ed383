#pragma once

#include <string>

namespace bulkhead {

/// Such as "false" or "4096". To mask that would garble all that a server says.
bool is_everyday_value(const std::string& value);

/// By the name, which may be empty, or by the value's form. Such a thing is never stored or shown.
bool seems_secret(const std::string& name, const std::string& value);

}  // namespace bulkhead
