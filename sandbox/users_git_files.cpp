#include "sandbox/users_git_files.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/path.hpp"

namespace bulkhead::os {

users_git_files::variables users_git_files::moved_by() {
  variables found;
  for (const char* name : {"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "XDG_CONFIG_HOME"}) {
    if (const char* value = std::getenv(name); value != nullptr && *value == '/')
      found[name] = normal_path("/", value);
  }
  return found;
}

std::vector<std::string> users_git_files::possible_settings(const std::string& home) {
  auto files = users_git_files{home, {}}.all_settings();
  for (auto& moved : users_git_files{home}.all_settings()) {
    if (std::ranges::count(files, moved) == 0) files.push_back(std::move(moved));
  }
  return files;
}

std::vector<std::string> users_git_files::possible_passwords(const std::string& home) {
  std::vector files{joined(home, ".git-credentials"),
                    joined(users_git_files{home, {}}.folder, "credentials"),
                    joined(users_git_files{home}.folder, "credentials")};
  files.erase(std::unique(files.begin(), files.end()), files.end());
  return files;
}

users_git_files::users_git_files(const std::string& home, const variables& given) {
  const auto named_or = [&](const char* name, const std::string& usual) {
    return given.contains(name) ? given.at(name) : usual;
  };
  folder = joined(named_or("XDG_CONFIG_HOME", joined(home, ".config")), "git");
  system_settings = named_or("GIT_CONFIG_SYSTEM", "/etc/gitconfig");
  own_settings = {named_or("GIT_CONFIG_GLOBAL", joined(home, ".gitconfig"))};
  if (!given.contains("GIT_CONFIG_GLOBAL"))
    own_settings.insert(own_settings.begin(), joined(folder, "config"));
}

std::vector<std::string> users_git_files::all_settings() const {
  auto all = own_settings;
  all.insert(all.begin(), system_settings);
  return all;
}

}  // namespace bulkhead::os
