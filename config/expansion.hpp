#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "config/secret.hpp"

namespace bulkhead {

/// Sets the variables that a call gives, as people who are used to a shell mean them.
///
/// A value is expanded if its name ends in PATH, or if it refers to its own name. There `$NAME` and
/// `${NAME}` stand for a variable that is set, and an entry may start with `~`. Any other value is
/// text, as a password is.
class expander {
 public:
  /// `cwd` is what `$PWD` stands for.
  expander(variable_map& variables, std::string_view cwd) : variables_(variables), cwd_(cwd) {}

  /// `entry` is NAME=value. Throws a `failure` for an expanded value that needs a shell.
  void assign(std::string_view entry);

 private:
  std::string expanded(const std::string& name, std::string_view value);
  std::string_view value_of(const std::string& name);

  variable_map& variables_;
  std::string_view cwd_;
  std::size_t added_bytes_ = 0;
};

}  // namespace bulkhead
