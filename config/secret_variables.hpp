#pragma once

#include <string>

namespace bulkhead {

/// Whether an inherited variable may hold a secret, by its name or by the form of its value.
bool looks_secret(const std::string& name, const std::string& value);

}  // namespace bulkhead
