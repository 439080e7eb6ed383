#pragma once

/// Patterns over paths, in the language of gitignore(5).

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::files {

/// `*`, `?` and `[a-z]` match within a name, and `**` across folders. A pattern with no slash
/// matches a name at any depth, and one that ends in a slash only folders.
class path_pattern {
 public:
  enum dialect {
    git,    // `?` and a class match one byte.
    typed,  // Or one character; and brackets may also be part of the name, as in `app/[id]`.
  };

  explicit path_pattern(std::string_view text, dialect language = git);
  bool matches(std::string_view path, bool is_folder) const;
  bool may_match_below(std::string_view folder) const;
  /// Whether it goes through this folder, and spells its name out.
  bool names(std::string_view folder) const;

 private:
  struct part {
    enum { literal, suffix, wildcard, typed_wildcard, any_folders } form;
    std::string text;
    bool matches(std::string_view name) const;
  };

  static bool all_match(std::span<const part> parts, std::string_view path);

  std::vector<part> parts_;
  bool folders_only_ = false;
  bool at_any_depth_ = false;
};

/// One .gitignore.
class ignore_rules {
 public:
  explicit ignore_rules(std::string_view file);
  /// What the last rule that matches says. `path` starts at the file's folder.
  std::optional<bool> ignores(std::string_view path, bool is_folder) const;

 private:
  struct rule {
    path_pattern pattern;
    bool ignores;
  };
  std::vector<rule> newest_first_;
};

/// Those that a backslash protects stay.
std::string_view without_trailing_spaces(std::string_view line);

}  // namespace bulkhead::files
