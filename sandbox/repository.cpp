#include "sandbox/repository.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <set>
#include <utility>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/file_kinds.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/refused_change.hpp"

namespace bulkhead::os {

std::optional<repository> repository::at(const std::string& top) {
  if (struct stat status{}; ::lstat(joined(top, ".git").c_str(), &status) != 0) return std::nullopt;
  const auto own = real_path(folder_named_at(top));
  if (!own) return std::nullopt;
  return repository{top, *own, common_folder_of(*own)};
}

std::string repository::folder_named_at(const std::string& top) {
  const auto entry = joined(top, ".git");
  constexpr std::string_view label = "gitdir: ";
  const auto line = git_pointer_in(entry);
  return line.starts_with(label) ? normal_path(top, line.substr(label.size())) : entry;
}

std::string repository::common_folder_of(const std::string& own_folder) {
  // By its place, and not by its file `commondir`, which commands can write.
  const auto above = folder_of(own_folder);
  return name_in_folder(above) == "worktrees" ? std::string{folder_of(above)} : own_folder;
}

bool repository::is_confirmed() const {
  const auto entry = joined(top, ".git");
  if (own_folder == entry) return true;
  const auto names = [&](const std::string& written, const std::string& path) {
    return !written.empty() && normal_path(own_folder, written) == path;
  };
  if (own_folder != common_folder) return names(git_pointer_in(own_folder + "/gitdir"), entry);
  return names(git_settings::in_file(own_folder + "/config").value_of("core.worktree").value_or(""),
               top);
}

std::vector<std::string> repository::borrowed_files(
    const std::string& home, const std::vector<std::string>& users_hook_places) const {
  const std::vector usual_settings{common_folder + "/config", own_folder + "/config.worktree"};
  require_not_closed(joined(top, ".git"), R_OK);
  auto files = usual_settings;
  std::vector hook_folders{common_folder + "/hooks"};
  for (const auto& place : users_hook_places) {
    if (real_path(joined(top, place))) hook_folders.push_back(normal_path(top, place));
  }
  for (const auto& setting : guarded_settings_in(files, home)) {
    const auto named = path_in_git_setting(setting.value, top, home);
    if (setting.name() == "core.hookspath") hook_folders.push_back(named);
    // Those that take a push run in the git folder.
    if (is_hook_place(setting)) hook_folders.push_back(normal_path(common_folder, setting.value));
    if (setting.is_include() || (setting.name() == "core.fsmonitor" && setting.may_run_something()))
      files.push_back(named);
  }
  for (const auto& folder : hook_folders) {
    // Husky's hooks run those of the same name one folder up.
    if (name_in_folder(folder) == "_") files.emplace_back(folder_of(folder));
    files.push_back(folder);
    for (const auto& hook : names_in(folder)) files.push_back(joined(folder, hook));
  }
  for (std::size_t index = 0, named = files.size(); index < named; ++index) {
    if (auto real = real_path(files[index]); real && *real != files[index])
      files.push_back(std::move(*real));
  }
  std::erase_if(files, [&](const std::string& path) {
    return is_within(path, common_folder + "/hooks") ||
           std::ranges::count(usual_settings, path) > 0 || path == common_folder ||
           is_within(top, path);
  });
  return files;
}

std::vector<git_setting> settings_with_includes(std::vector<std::string> files,
                                                const std::string& home) {
  std::vector<git_setting> found;
  std::set<std::string> read;
  for (std::size_t next = 0; next < files.size(); ++next) {
    struct stat status {};
    if (::stat(files[next].c_str(), &status) != 0 || !read.insert(files[next]).second) continue;
    if (read.size() > max_git_files || std::cmp_greater(status.st_size, max_git_settings_bytes))
      throw refused_change{files[next], refused_change::cause::too_many_git_settings};
    const std::string folder{folder_of(files[next])};
    for (auto& setting : git_settings::in_file(files[next]).all) {
      if (setting.is_include())
        setting.value = files.emplace_back(path_in_git_setting(setting.value, folder, home));
      found.push_back(std::move(setting));
    }
  }
  return found;
}

std::vector<git_setting> guarded_settings_in(const std::vector<std::string>& files,
                                             const std::string& home) {
  for (const auto& file : files) require_not_closed(file, R_OK);
  auto found = settings_with_includes(files, home);
  for (const auto& setting : found) {
    if (setting.is_include()) require_not_closed(setting.value, R_OK);
  }
  return found;
}

bool is_hook_place(const git_setting& setting) {
  return setting.name() == "core.hookspath" && !setting.value.empty() &&
         !setting.value.starts_with('/') && !setting.value.starts_with('~');
}

std::string path_in_git_setting(const std::string& written, std::string_view folder,
                                const std::string& home) {
  return written.starts_with("~/") ? normal_path(home, "./" + written.substr(2))
                                   : normal_path(folder, written);
}

std::string git_pointer_in(const std::string& file) {
  const auto text = start_of_file(file, PATH_MAX).value_or("");
  return text.substr(0, text.find_first_of("\r\n"));
}

}  // namespace bulkhead::os
