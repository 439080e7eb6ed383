#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/path_pattern.hpp"
#include "changes/tree.hpp"

namespace bulkhead::changes {

/// Of what is ignored: whether it lies where only builds and package managers write. The rest may
/// be the user's data.
bool is_in_build_folder(std::string_view path, const change_keeping& keeping);

/// Tells the user's own files from those that are only summed up, and from build output. It reads a
/// folder's rules before the first step there, since the step may be to delete them.
class classifier {
 public:
  enum class output { no, if_binary, yes };

  struct file_class {
    std::string ignored;  // The path itself or a folder above it. Empty if none is.
    output is_output = output::no;
  };

  classifier(const tree& files, const std::vector<std::string>& heavy_folders)
      : files_(files), heavy_folders_(heavy_folders) {}

  file_class judge(const std::string& path, bool is_folder);
  /// If that is a file of rules, they are read again.
  void note_written(const std::string& path);

 private:
  const files::ignore_rules* rules_in(std::string_view folder);
  std::string text_of(const std::string& path) const;

  const tree& files_;
  const std::vector<std::string>& heavy_folders_;
  std::map<std::string, std::unique_ptr<files::ignore_rules>, std::less<>> rules_;
};

}  // namespace bulkhead::changes
