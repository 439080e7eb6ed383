#include "tools/files/walk/git_config.hpp"

#include <cstdlib>

#include "base/path.hpp"
#include "sandbox/git_settings.hpp"

namespace bulkhead::files {
namespace {

constexpr int max_files = 10;

void add_file(git_config& found, const std::string& path, const git_file_reader& read,
              int& files_left) {
  if (files_left-- <= 0) return;
  for (auto& setting : os::git_settings{read(path)}.all) {
    if (setting.name() == "include.path")
      add_file(found, git_path(setting.value, os::folder_of(path)), read, files_left);
    if (!setting.subsection) found[setting.name()] = std::move(setting.value);
  }
}

}  // namespace

git_config read_git_config(const std::string& path, const git_file_reader& read) {
  git_config found;
  int files_left = max_files;
  add_file(found, path, read, files_left);
  return found;
}

std::string git_path(const std::string& written, std::string_view folder) {
  const char* home = written.starts_with("~/") ? std::getenv("HOME") : nullptr;
  return home != nullptr ? os::normal_path(home, "./" + written.substr(2))
                         : os::normal_path(folder, written);
}

}  // namespace bulkhead::files
