#include "tools/files/walk/git_config.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>

#include "base/path.hpp"
#include "base/path_pattern.hpp"
#include "sandbox/git_settings.hpp"

namespace bulkhead::files {
namespace {

constexpr int max_files = 10;

bool is_in_place(std::string pattern, bool ignores_case, const std::string& file,
                 std::string git_folder) {
  if (git_folder.empty()) return false;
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

bool holds(const std::string& condition, const std::string& file, const git_facts& repository) {
  constexpr std::string_view about_urls = "hasconfig:remote.*.url:";
  const auto matches = [](const std::string& pattern, const std::string& name) {
    return !name.empty() && path_pattern{'/' + pattern}.matches(name, false);
  };
  const auto pattern = condition.substr(condition.find(':') + 1);
  if (condition.starts_with("onbranch:"))
    return matches(pattern.ends_with('/') ? pattern + "**" : pattern, repository.branch);
  if (condition.starts_with(about_urls)) {
    return std::ranges::any_of(repository.remote_urls, [&](const std::string& url) {
      return matches(condition.substr(about_urls.size()), url);
    });
  }
  const bool ignores_case = condition.starts_with("gitdir/i:");
  return (ignores_case || condition.starts_with("gitdir:")) &&
         is_in_place(pattern, ignores_case, file, repository.folder);
}

struct config_reader {
  const git_file_reader& read;
  const git_facts& repository;
  git_config found;
  int files_left = max_files;

  void add_file(const std::string& path) {
    if (files_left-- <= 0) return;
    for (auto& setting : os::git_settings{read(path)}.all) {
      if (setting.is_include() &&
          (!setting.subsection || holds(*setting.subsection, path, repository)))
        add_file(git_path(setting.value, os::folder_of(path)));
      if (!setting.subsection) found[setting.name()] = std::move(setting.value);
    }
  }
};

}  // namespace

git_config read_git_config(const std::string& path, const git_file_reader& read,
                           const git_facts& repository) {
  config_reader reader{read, repository};
  reader.add_file(path);
  return std::move(reader.found);
}

std::string git_path(const std::string& written, std::string_view folder) {
  const char* home = written.starts_with("~/") ? std::getenv("HOME") : nullptr;
  return home != nullptr ? os::normal_path(home, "./" + written.substr(2))
                         : os::normal_path(folder, written);
}

}  // namespace bulkhead::files
