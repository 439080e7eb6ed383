#include "sandbox/hook_places.hpp"

#include <fts.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/file_names.hpp"
#include "sandbox/repository.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array hook_names{
    "applypatch-msg",        "commit-msg",        "fsmonitor-watchman", "post-applypatch",
    "post-checkout",         "post-commit",       "post-index-change",  "post-merge",
    "post-rewrite",          "pre-applypatch",    "pre-auto-gc",        "pre-commit",
    "pre-merge-commit",      "pre-push",          "pre-rebase",         "prepare-commit-msg",
    "reference-transaction", "sendemail-validate"};

void add_hook_places(std::set<std::string>& places, const std::string& file) {
  require_open(file, R_OK);
  for (const auto& setting : settings_with_includes({file}, "/")) {
    if (auto place = hook_place_in(setting)) places.insert(std::move(*place));
  }
}

void add_hook_places_below(std::set<std::string>& places, const access_rule& rule,
                           const access_map& access) {
  auto top = rule.path;
  const std::array<char*, 2> tops{top.data(), nullptr};
  const std::unique_ptr<FTS, int (*)(FTS*)> walk{
      ::fts_open(tops.data(), FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, nullptr), ::fts_close};
  if (!walk) throw_errno(top);
  while (auto* entry = ::fts_read(walk.get())) {
    if (entry->fts_info == FTS_D && &access.rule_for(entry->fts_path) != &rule) {
      ::fts_set(walk.get(), entry, FTS_SKIP);
    } else if (entry->fts_info == FTS_D) {
      require_open(entry->fts_path, R_OK | X_OK);
    } else if (is_git_settings_file(entry->fts_path)) {
      add_hook_places(places, entry->fts_path);
    }
  }
}

}  // namespace

bool is_hook_name(std::string_view name) {
  return is_among(name, hook_names);
}

std::optional<std::string> hook_place_in(const git_setting& setting) {
  if (setting.name() != "core.hookspath" || setting.value.starts_with('/') ||
      setting.value.starts_with('~'))
    return std::nullopt;
  auto place = below(normal_path("/", setting.value), "/");
  return place.empty() ? std::nullopt : std::optional{std::move(place)};
}

std::set<std::string> find_hook_places(const access_map& access) {
  std::set<std::string> places;
  for (const auto& rule : access.rules()) {
    // Nothing is moved into scratch space that is a mount of its own: it is copied, and so checked.
    const bool is_mounted = !rule.source.empty() && rule.source != rule.path;
    if (rule.level >= access_level::write && !is_mounted)
      add_hook_places_below(places, rule, access);
  }
  return places;
}

bool holds_hook(const std::string& folder, std::string_view place) {
  auto path = folder;
  while (!place.empty()) {
    if (S_ISLNK(mode_of(path = joined(path, take_name(place))))) return true;
  }
  require_open(path, R_OK);
  return std::ranges::any_of(names_in(path), is_hook_name);
}

bool would_bring_hook(const std::string& path, const std::string& place,
                      const std::optional<std::string>& source) {
  if (is_hook_name(name_in_folder(path)) && folder_of(path).ends_with('/' + place)) return true;
  for (std::string_view start = place; source && !start.empty(); start = folder_of(start)) {
    if (path.ends_with('/' + std::string{start}) &&
        (source->empty() || holds_hook(*source, below(place, start))))
      return true;
  }
  return false;
}

bool is_led_by_file(const std::string& top) {
  const auto mode = mode_of(joined(top, ".git"));
  return S_ISREG(mode) || (S_ISDIR(mode) && mode_of(joined(top, ".git/commondir")) != 0);
}

std::optional<std::string> work_tree_led_by(std::string_view path) {
  if (is_named(name_in_folder(path), "commondir")) path = folder_of(path);
  if (!is_named(name_in_folder(path), ".git")) return std::nullopt;
  return std::string{folder_of(path)};
}

}  // namespace bulkhead::os
