#pragma once

/// Files in the syntax of git-config(1).

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::os {

inline constexpr std::size_t max_git_settings_bytes = std::size_t{16} << 20;

struct git_setting {
  std::string section;  // In lower case, as is the key.
  std::optional<std::string> subsection;
  std::string key;
  std::string value;

  /// As in `core.editor`, or `remote.*.url` whatever the subsection.
  std::string name() const { return section + (subsection ? ".*." : ".") + key; }
  bool is_include() const { return name() == "include.path" || name() == "includeif.*.path"; }
  /// False only if it is known to name no program, and no file that could.
  bool may_run_something() const;
  /// With a heading of its own.
  std::string text() const;

  bool operator==(const git_setting&) const = default;
};

struct git_settings {
  explicit git_settings(std::string_view text);
  /// What cannot be read, or is no regular file, counts as empty.
  static git_settings in_file(const std::string& path);

  /// The last one.
  std::optional<std::string> value_of(std::string_view name) const;

  std::vector<git_setting> all;
  bool is_whole = true;  // Or else those are the ones before a line that is not understood.
};

}  // namespace bulkhead::os
