#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <memory>

#include "base/failure.hpp"
#include "base/links.hpp"
#include "base/path.hpp"
#include "sandbox/access.hpp"
#include "sandbox/explanation.hpp"
#include "sandbox/file_kinds.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/start_up_files.hpp"
#include "sandbox/users_git_files.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

/// As far as ~/.ssh/id_ed25519 and ~/.config/fish/conf.d/own.fish.
constexpr int levels_of_home = 2;
constexpr int levels_of_settings = 3;
constexpr std::size_t max_searched_folders = 1000;  // A browser's profile has more.

/// Programs keep links to projects in their own folders, but settings are linked by the folder.
void hide_target(access_map& access, const confinement& cell, const std::string& link) {
  const auto real = real_path(link);
  if (!real || !is_within(*real, cell.home) || real == cell.home || !access.shows(*real)) return;
  const bool is_among_keys = access.rule_for(link).path != "/";  // Not hidden only as a dotfile.
  if (!S_ISDIR(mode_of(*real)) || is_among_keys || folder_of(link) == cell.home ||
      is_within(link, joined(cell.home, ".config")))
    hide_secret(access, cell, *real);
}

/// Managers of dotfiles link whole folders, or each file in them. The outer ones are searched
/// first.
void hide_linked_dotfiles(access_map& access, const confinement& cell) {
  std::deque<std::pair<std::string, int>> folders{{cell.home, levels_of_home}};
  for (std::size_t next = 0; next < folders.size(); ++next) {
    const auto& [folder, levels] = folders[next];
    const std::unique_ptr<DIR, int (*)(DIR*)> listing{::opendir(folder.c_str()), ::closedir};
    while (const auto* entry = listing ? ::readdir(listing.get()) : nullptr) {
      const std::string_view name = entry->d_name;
      if (entry->d_type == DT_REG || name == "." || name == "..") continue;
      auto path = joined(folder, name);
      if (access.shows(path)) continue;
      if (entry->d_type != DT_DIR && link_target(path)) hide_target(access, cell, path);
      const int deeper = path == joined(cell.home, ".config") ? levels_of_settings : levels - 1;
      if (deeper > 0 && name != ".cache" && folders.size() < max_searched_folders)
        folders.emplace_back(std::move(path), deeper);
    }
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
  if (access.lies_in_shown_folder(cell.home)) hide_linked_dotfiles(access, cell);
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
    for (const auto& path : files_run_at_start(cell.home)) make_read_only(access, path);
  }
  protect_git_settings(access, cell);
}

}  // namespace bulkhead::os
