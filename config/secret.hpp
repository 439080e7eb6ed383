#pragma once

/// Values that settings name but never hold. Errors are `std::runtime_error`s, whose messages
/// follow the name of the setting and never repeat what might be the secret itself.

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace bulkhead {

inline constexpr const char* credentials_variable = "CREDENTIALS_DIRECTORY";  // systemd sets it.

/// `file:PATH`, `env:NAME` or `credential:NAME`.
struct secret_reference {
  enum class source { file, variable, credential };
  using path_resolver = std::function<std::filesystem::path(const std::string&)>;

  static secret_reference parse(const std::string& written, const path_resolver& resolve);

  /// What `parse` takes.
  std::string text() const;

  source from;
  std::string name;  // For a file, its absolute path.

  bool operator==(const secret_reference&) const = default;
};

struct secret {
  secret_reference reference;
  std::string value;  // Empty where settings were read without their secrets.

  bool operator==(const secret&) const = default;
};

using variable_map = std::map<std::string, std::string>;
variable_map own_variables();

/// As a process would whose environment is `variables`.
std::string read_secret(const secret_reference& reference, const variable_map& variables);

/// Throws if its group or others have any access.
void require_private(const std::filesystem::path& file);

}  // namespace bulkhead
