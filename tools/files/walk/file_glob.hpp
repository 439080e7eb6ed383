#pragma once

#include "base/path_pattern.hpp"

namespace bulkhead::files {

/// The `glob` of a search: a pattern that may also hold `{a,b}`, and start with `!` to exclude.
class file_glob {
 public:
  /// A glob may be written from either: the root, or the folder that is searched.
  struct path {
    std::string_view from_root;
    std::string_view from_start;
  };

  /// The empty glob takes every file. Of one that is an absolute path, `below_root` is what follows
  /// the root. Throws a `failure` if the braces expand too far.
  explicit file_glob(std::string_view text, std::string_view below_root = {}) {
    add(text, below_root);
  }
  /// A file must fit one of the globs that include, and none of those that exclude.
  void add(std::string_view text, std::string_view below_root);

  bool takes(path file) const {
    return (included_.empty() || matches(included_, file, false)) &&
           !matches(excluded_, file, false);
  }
  bool may_take_below(path folder) const;
  /// As in ripgrep, a glob that matches an entry outweighs the rules that ignore it.
  bool asks_for(path entry, bool is_folder) const { return matches(included_, entry, is_folder); }
  /// As `node_modules/jest/*` does two folders.
  bool names(path folder) const;

 private:
  struct choice {
    path_pattern pattern;
    bool is_absolute;
  };

  using choices = std::vector<choice>;

  void add_choices(std::string_view text, bool is_absolute, bool excludes);
  static bool matches(const choices& among, path entry, bool is_folder);
  template <class Test>
  static bool any_choice(const choices& among, path entry, Test test);

  choices included_;
  choices excluded_;
};

}  // namespace bulkhead::files
