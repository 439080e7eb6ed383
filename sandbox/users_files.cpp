#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "base/failure.hpp"
#include "base/links.hpp"
#include "base/path.hpp"
#include "sandbox/access.hpp"
#include "sandbox/explanation.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/start_up_files.hpp"
#include "sandbox/users_git_files.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

/// As far as ~/.ssh/id_ed25519 and ~/.config/fish/conf.d/own.fish. Caches are too large to search.
constexpr int levels_of_home = 2;
constexpr int levels_of_settings = 3;

/// Managers of dotfiles link whole folders, or each file in them.
void hide_linked_dotfiles(access_map& access, const confinement& cell, const std::string& folder,
                          int levels) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing{::opendir(folder.c_str()), ::closedir};
  while (const auto* entry = listing ? ::readdir(listing.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    const auto path = joined(folder, name);
    if (entry->d_type == DT_REG || name == "." || name == ".." || access.shows(path)) continue;
    const auto real = entry->d_type != DT_DIR && link_target(path) ? real_path(path) : std::nullopt;
    if (real && is_within(*real, cell.home) && real != cell.home && access.shows(*real))
      hide_secret(access, cell, *real);
    const int deeper = path == joined(cell.home, ".config") ? levels_of_settings : levels - 1;
    if (deeper > 0) hide_linked_dotfiles(access, cell, path, deeper);
  }
}

void make_read_only(access_map& access, const std::string& path) {
  auto [steps, end] = link_route{path};
  steps.push_back(end);
  for (const auto& step : steps) {
    if (access.at(step) == access_level::write) access.add(step, access_level::read);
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

void protect_git_settings(access_map& access, const confinement& cell) try {
  const auto& home = cell.home;
  const auto protect = [&](const std::string& path) { make_read_only(access, path); };
  const auto files = users_git_files::possible_settings(home);
  std::ranges::for_each(files, protect);
  for (const auto& setting : settings_with_includes(files, home)) {
    if (is_hook_place(setting)) access.users_hook_places.push_back(setting.value);
    if (setting.is_include() || setting.name() == "core.hookspath" ||
        setting.name() == "init.templatedir")
      protect(path_in_git_setting(setting.value, home, home));
  }
} catch (const refused_change& refusal) {
  throw failure{error_class::denied, refusal.path + ": " + explain(refusal, cell).remedy};
}

}  // namespace

void hide_secret(access_map& access, const confinement& cell, const std::string& secret) {
  for (const auto& path : cell.granted.to_read) {
    if (is_within(path, secret) && access.shows(path)) access.add(path, access_level::read);
  }
  access.add(secret, access_level::hidden);
}

void hide_users_secrets(access_map& access, const confinement& cell) {
  if (!cell.is_personal()) return;
  if (access.lies_in_shown_folder(cell.home))
    hide_linked_dotfiles(access, cell, cell.home, levels_of_home);
  for (const auto& path : users_git_files::possible_passwords(cell.home)) {
    const auto real = ::access(path.c_str(), F_OK) == 0 ? real_path(path) : std::nullopt;
    if (real && access.shows(*real)) hide_secret(access, cell, *real);
  }
}

void protect_users_files(access_map& access, const confinement& cell) {
  if (!cell.is_personal()) return;
  hide_users_secrets(access, cell);
  if (access.lies_in_shown_folder(cell.home)) {
    protect_programs(access, cell);
    for (const auto& path : files_sourced_at_start(cell.home)) make_read_only(access, path);
  }
  protect_git_settings(access, cell);
}

}  // namespace bulkhead::os
