#include <algorithm>

#include "base/path.hpp"
#include "sandbox/access.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/users_git_files.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

void hide_linked_dotfiles(access_map& access, const std::string& home) {
  for (const auto& folder : {home, joined(home, ".config")}) {
    for (const auto& name : names_in(folder)) {
      const auto link = joined(folder, name);
      const auto real = access.shows(link) || !link_target(link) ? std::nullopt : real_path(link);
      if (real && is_within(*real, home) && access.shows(*real))
        access.add(*real, access_level::hidden);
    }
  }
}

void protect_programs(access_map& access, const confinement& cell) {
  auto folders = cell.toolchains;
  folders.push_back(joined(cell.home, "bin"));  // A login adds it to PATH once it exists.
  for (const auto& folder : folders) {
    const auto real = installation_with(real_path(folder).value_or(folder), cell.home);
    const auto& rule = access.rule_for(real);
    if (rule.level == access_level::write && is_within(cell.home, rule.path))
      access.add(real, access_level::read);
  }
}

void protect_git_settings(access_map& access, const std::string& home) {
  const auto protect = [&](const std::string& path) {
    const auto real = real_path(path).value_or(path);
    const auto& rule = access.rule_for(real);
    if (rule.level == access_level::write && !(rule.is_granted && rule.path == real))
      access.add(real, access_level::read);
  };
  // The user's terminal may lack a variable that the server has.
  auto files = users_git_files{home, {}}.all_settings();
  for (auto& moved : users_git_files{home}.all_settings()) {
    if (std::ranges::count(files, moved) == 0) files.push_back(std::move(moved));
  }
  std::ranges::for_each(files, protect);
  for (const auto& setting : settings_with_includes(files, home)) {
    if (is_hook_place(setting)) access.users_hook_places.push_back(setting.value);
    if (setting.is_include() || setting.name() == "core.hookspath" ||
        setting.name() == "init.templatedir")
      protect(path_in_git_setting(setting.value, home, home));
  }
}

}  // namespace

void protect_users_files(access_map& access, const confinement& cell) {
  if (!cell.is_personal()) return;
  if (access.lies_in_shown_folder(cell.home)) {
    hide_linked_dotfiles(access, cell.home);
    protect_programs(access, cell);
  }
  protect_git_settings(access, cell.home);
}

}  // namespace bulkhead::os
