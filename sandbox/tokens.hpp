#pragma once

/// How tokens look in the settings of git and the package managers.

#include <string>
#include <string_view>

namespace bulkhead::os {

/// Of a setting's name.
bool mentions_secret(const std::string& name);
bool sets_secret(std::string_view line);

/// Less the name and password in each URL, and Anaconda's token in its path.
std::string without_credentials(std::string text);

}  // namespace bulkhead::os
