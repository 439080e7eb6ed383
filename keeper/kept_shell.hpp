#pragma once

/// What a named shell keeps from one command to the next. Keepers write it, and servers read it.

#include <map>
#include <optional>
#include <string>

namespace bulkhead::os {

/// With no value for one that was unset.
using variable_changes = std::map<std::string, std::optional<std::string>>;

/// It has only what commands have changed, so new settings apply to all the rest.
struct kept_shell {
  std::optional<std::string> cwd;
  variable_changes variables;
  std::optional<std::string> definitions;
  std::optional<std::string> umask;  // The line that sets it.

  bool operator==(const kept_shell&) const = default;
};

/// The file has the name of a secret in the place of its value. Its methods throw
/// `std::runtime_error`.
class shell_file {
 public:
  /// A folder has at most so many. The one that was used longest ago makes room.
  static constexpr std::size_t max_in_folder = 64;
  static constexpr std::size_t max_bytes = std::size_t{1} << 20;

  shell_file(std::string path, std::map<std::string, std::string> secrets)
      : path_(std::move(path)), secrets_(std::move(secrets)) {}

  kept_shell read() const;

  /// What `changes` does not name stays, so commands that overlap keep each other's variables.
  void merge(const kept_shell& changes) const;

 private:
  std::string hidden(std::string text) const;
  std::string revealed(std::string_view text) const;

  std::string path_;
  std::map<std::string, std::string> secrets_;
};

}  // namespace bulkhead::os
