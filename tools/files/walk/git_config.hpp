#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace bulkhead::files {

/// Settings in the syntax of git-config(1), by names in lower case such as `core.excludesfile`.
using git_config = std::map<std::string, std::string>;

/// Gives the contents of a file, or nothing.
using git_file_reader = std::function<std::string(const std::string& path)>;

/// What the conditions of `includeIf` ask about a repository.
struct git_facts {
  std::string folder;
  std::string branch;  // Empty if none is checked out.
  std::vector<std::string> remote_urls;
};

/// Those that a walk needs, from the file and the first few that it includes.
git_config read_git_config(const std::string& path, const git_file_reader& read,
                           const git_facts& repository);

/// From the text of its `HEAD`, and the path of its settings.
git_facts read_git_facts(const std::string& git_folder, std::string_view head,
                         const std::string& config, const git_file_reader& read);

bool is_on(const git_config& config, const std::string& name);

/// A path as git's files have it: absolute, from `~/` or from `folder`. Links are not resolved.
std::string git_path(const std::string& written, std::string_view folder);

}  // namespace bulkhead::files
