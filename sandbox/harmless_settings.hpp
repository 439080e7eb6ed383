#pragma once

/// A repository's settings, less those by which a command could have the user's git run something.

#include <optional>
#include <string>

#include "sandbox/access.hpp"
#include "sandbox/git_settings.hpp"

namespace bulkhead::os {

class harmless_settings {
 public:
  /// Of the file `from`, were it at `to`. Those that are `allowed` stay, whatever they name. Throws
  /// `refused_change` if the file is not understood.
  harmless_settings(const std::string& from, std::string to, const git_settings& allowed,
                    const access_map& access);

  /// The name of the first setting that was left out.
  const std::optional<std::string>& left_out() const { return left_out_; }
  /// Throws `refused_change` if any was.
  const harmless_settings& whole() const;

  /// As a new file, which no command has open or has another name for.
  void write() const;

 private:
  std::string path_;
  mode_t mode_;
  std::string text_;
  std::optional<std::string> left_out_;
};

}  // namespace bulkhead::os
