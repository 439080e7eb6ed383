#pragma once

/// How tokens look in the settings of git and the package managers.

#include <functional>
#include <string>
#include <string_view>

namespace bulkhead::os {

/// Of a setting's name.
bool mentions_secret(const std::string& name);
bool sets_secret(std::string_view line);

/// Less the name and password in each URL.
std::string without_users(std::string text);
/// The same, and less Anaconda's token in its path.
std::string without_credentials(std::string text);

/// Those of a file's lines that are wanted, less tokens, and less comments, where old ones end up.
std::string without_tokens(std::string_view text,
                           const std::function<bool(std::string_view)>& is_wanted);

}  // namespace bulkhead::os
