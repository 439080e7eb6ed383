#pragma once

#include <string>

namespace bulkhead::cli {

/// Where an outside server comes from.
struct server_source {
  enum class origin { npm, pypi, folder, url };

  /// Throws `usage_error`.
  static server_source parse(const std::string& written);
  /// What that takes, less the version.
  std::string text() const;

  origin from;
  std::string name;     // A package's, with any extras; a folder's real path; or a URL.
  std::string version;  // As its installer takes it. Empty for the newest.
};

}  // namespace bulkhead::cli
