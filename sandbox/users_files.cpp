#include <algorithm>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "sandbox/access.hpp"
#include "sandbox/explanation.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/users_git_files.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

constexpr int max_links = 40;  // As in the kernel.

/// Only a grant at or below it counts. One for the folder around it was given for other files.
void hide(access_map& access, const confinement& cell, const std::string& secret) {
  for (const auto& path : cell.granted.to_read) {
    if (is_within(path, secret) && access.shows(path)) access.add(path, access_level::read);
  }
  access.add(secret, access_level::hidden);
}

void hide_linked_dotfiles(access_map& access, const confinement& cell) {
  for (const auto& folder : {cell.home, joined(cell.home, ".config")}) {
    for (const auto& name : names_in(folder)) {
      const auto link = joined(folder, name);
      const auto real = access.shows(link) || !link_target(link) ? std::nullopt : real_path(link);
      if (real && is_within(*real, cell.home) && access.shows(*real)) hide(access, cell, *real);
    }
  }
}

/// Each link that is followed to reach `path`, and then where it ends, whether or not that exists.
std::vector<std::string> steps_to(std::string path) {
  std::vector<std::string> steps;
  std::string real = "/";
  while (!path.empty() && steps.size() < max_links) {
    std::string_view rest = path;
    const auto next = normal_path(real, take_name(rest));
    const auto target = link_target(next);
    if (target) steps.push_back(next);
    if (!target || target->starts_with('/')) real = target ? "/" : next;
    path = joined(target.value_or(""), rest);
  }
  steps.push_back(real);
  return steps;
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
  const auto protect = [&](const std::string& path) {
    for (const auto& step : steps_to(path)) {
      if (access.at(step) == access_level::write) access.add(step, access_level::read);
    }
  };
  for (const auto& path : users_git_files::possible_passwords(home)) {
    if (const auto real = real_path(path); real && access.shows(*real)) hide(access, cell, *real);
  }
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

void protect_users_files(access_map& access, const confinement& cell) {
  if (!cell.is_personal()) return;
  if (access.lies_in_shown_folder(cell.home)) {
    hide_linked_dotfiles(access, cell);
    protect_programs(access, cell);
  }
  protect_git_settings(access, cell);
}

}  // namespace bulkhead::os
