#include "tools/files/walk/git_config.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>

#include "base/path.hpp"
#include "base/path_pattern.hpp"
#include "sandbox/git_settings.hpp"

namespace bulkhead::files {
namespace {

constexpr int max_files = 10;

/// Of the conditions of `includeIf`, only those on the repository's place are known.
bool holds(const std::string& condition, const std::string& file, std::string git_folder) {
  const bool ignores_case = condition.starts_with("gitdir/i:");
  if (git_folder.empty() || !(ignores_case || condition.starts_with("gitdir:"))) return false;
  auto pattern = condition.substr(condition.find(':') + 1);
  if (pattern.ends_with('/')) pattern += "**";
  if (pattern.starts_with("~/") || pattern.starts_with("./")) {
    const auto start = git_path(pattern.substr(0, 2), os::folder_of(file));
    pattern = os::joined(os::real_path(start).value_or(start), pattern.substr(2));
  } else if (!pattern.starts_with('/')) {
    pattern.insert(0, "**/");
  }
  if (ignores_case) {
    boost::to_lower(pattern);
    boost::to_lower(git_folder);
  }
  return path_pattern{pattern}.matches(std::string_view{git_folder}.substr(1), true);
}

struct config_reader {
  const git_file_reader& read;
  const std::string& git_folder;
  git_config found;
  int files_left = max_files;

  void add_file(const std::string& path) {
    if (files_left-- <= 0) return;
    for (auto& setting : os::git_settings{read(path)}.all) {
      if (setting.is_include() &&
          (!setting.subsection || holds(*setting.subsection, path, git_folder)))
        add_file(git_path(setting.value, os::folder_of(path)));
      if (!setting.subsection) found[setting.name()] = std::move(setting.value);
    }
  }
};

}  // namespace

git_config read_git_config(const std::string& path, const git_file_reader& read,
                           const std::string& git_folder) {
  config_reader reader{read, git_folder};
  reader.add_file(path);
  return std::move(reader.found);
}

std::string git_path(const std::string& written, std::string_view folder) {
  const char* home = written.starts_with("~/") ? std::getenv("HOME") : nullptr;
  return home != nullptr ? os::normal_path(home, "./" + written.substr(2))
                         : os::normal_path(folder, written);
}

}  // namespace bulkhead::files
