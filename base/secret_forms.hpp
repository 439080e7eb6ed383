#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::os {

/// The ways in which a secret turns up by accident, itself included. Some may be alike.
std::vector<std::string> forms_of_secret(std::string_view value);

}  // namespace bulkhead::os
