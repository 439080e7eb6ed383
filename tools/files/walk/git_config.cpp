#include "tools/files/walk/git_config.hpp"

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>

#include "base/lines.hpp"
#include "base/path.hpp"
#include "base/path_pattern.hpp"
#include "sandbox/git_settings.hpp"

namespace bulkhead::files {
namespace {

constexpr int max_files = 10;
// Each URL is tried on each condition.
constexpr std::size_t max_remote_urls = 32;
constexpr std::size_t max_url_bytes = 1024;

bool is_in_place(std::string pattern, bool ignores_case, const std::string& file,
                 std::string git_folder) {
  if (git_folder.empty()) return false;
  if (pattern.ends_with('/')) pattern += "**";
  if (pattern.starts_with("~/") || pattern.starts_with("./")) {
    const auto start =
        git_path(pattern.substr(0, 2), os::folder_of(os::real_path(file).value_or(file)));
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
  std::vector<os::git_setting> found;
  int files_left = max_files;

  void add_file(const std::string& path) {
    if (files_left-- <= 0) return;
    for (auto& setting : os::git_settings{read(path)}.all) {
      if (setting.is_include() &&
          (!setting.subsection || holds(*setting.subsection, path, repository)))
        add_file(git_path(setting.value, os::folder_of(path)));
      found.push_back(std::move(setting));
    }
  }
};

}  // namespace

git_config read_git_config(const std::string& path, const git_file_reader& read,
                           const git_facts& repository) {
  config_reader reader{read, repository};
  reader.add_file(path);
  git_config config;
  for (auto& each : reader.found) {
    if (!each.subsection) config[each.name()] = std::move(each.value);
  }
  return config;
}

git_facts read_git_facts(const std::string& git_folder, std::string_view head,
                         const std::string& config, const git_file_reader& read) {
  constexpr std::string_view label = "ref: refs/heads/";
  git_facts facts{git_folder};
  if (head.starts_with(label)) facts.branch = take_line(head).substr(label.size());
  config_reader reader{read, facts};
  reader.add_file(config);
  for (auto& each : reader.found) {
    if (each.name() == "remote.*.url" && each.value.size() <= max_url_bytes &&
        facts.remote_urls.size() < max_remote_urls)
      facts.remote_urls.push_back(std::move(each.value));
  }
  return facts;
}

bool is_on(const git_config& config, const std::string& name) {
  const auto found = config.find(name);
  if (found == config.end()) return false;
  const auto word = boost::to_lower_copy(found->second);
  return word == "true" || word == "yes" || word == "on" || word == "1";
}

std::string git_path(const std::string& written, std::string_view folder) {
  const char* home = written.starts_with("~/") ? std::getenv("HOME") : nullptr;
  return home != nullptr ? os::normal_path(home, "./" + written.substr(2))
                         : os::normal_path(folder, written);
}

}  // namespace bulkhead::files
