#include "sandbox/access.hpp"

#include <algorithm>
#include <array>

#include "base/descriptor.hpp"
#include "base/links.hpp"
#include "base/path.hpp"

namespace bulkhead::os {
namespace {

/// A root that holds the home folder hides all its dotfiles. These stay hidden also when a folder
/// such as ~/.config is given.
constexpr std::array secrets_in_home{".aws",
                                     ".azure",
                                     ".cargo/credentials",
                                     ".cargo/credentials.toml",
                                     ".config/BraveSoftware",
                                     ".config/chromium",
                                     ".config/gcloud",
                                     ".config/gh",
                                     ".config/git/credentials",
                                     ".config/google-chrome",
                                     ".config/microsoft-edge",
                                     ".config/mozilla",
                                     ".config/op",
                                     ".config/rclone",
                                     ".docker",
                                     ".gnupg",
                                     ".kube",
                                     ".local/share/fish",
                                     ".local/share/keyrings",
                                     ".local/share/kwalletd",
                                     ".local/share/uv/credentials",
                                     ".mozilla",
                                     ".password-store",
                                     ".ssh"};

bool is_of_the_machine(access_level level) {
  return level == access_level::read || level == access_level::write;
}

}  // namespace

access_map::access_map(const confinement& cell) : home_(cell.home) {
  for (const auto& path : cell.hidden) add(path, access_level::hidden);
  for (const auto& path : cell.granted.to_write) add({path, access_level::write, true});
  for (const auto& path : cell.roots) add(path, access_level::write);
  for (const auto* paths : {&cell.granted.to_read, &cell.read_roots}) {
    for (const auto& path : *paths) {
      if (!is_writable(path)) add(path, access_level::read);
    }
  }
  if (!cell.is_personal()) return;
  for (const char* name : secrets_in_home) {
    if (auto path = joined(home_, name); lies_in_shown_folder(path))
      add(std::move(path), access_level::hidden);
  }
}

void access_map::add(access_rule rule) {
  const auto place = std::ranges::lower_bound(rules_, rule.path, {}, &access_rule::path);
  if (place == rules_.end() || place->path != rule.path) rules_.insert(place, std::move(rule));
}

const access_rule* access_map::longest_rule_for(std::string_view path) const {
  const auto found = std::find_if(rules_.rbegin(), rules_.rend(),
                                  [&](const auto& each) { return is_within(path, each.path); });
  return found == rules_.rend() ? nullptr : &*found;
}

const access_rule& access_map::rule_for(std::string_view path) const {
  static const access_rule nothing{"/", access_level::none};
  static const access_rule dotfile{"/", access_level::hidden};
  const auto* found = longest_rule_for(path);
  if (found == nullptr) return nothing;
  if (home_.empty() || !is_within(home_, found->path) || !is_within(path, home_) || path == home_)
    return *found;
  const auto rest = below(path, home_);
  // The private home takes only caches and settings. A document there would pass for the user's
  // own.
  if (found->level == access_level::scratch)
    return rest.starts_with('.') || is_within(rest, "go") ? *found : nothing;
  return is_of_the_machine(found->level) && (rest.starts_with('.') || is_within(rest, "snap"))
             ? dotfile
             : *found;
}

bool access_map::lies_in_shown_folder(std::string_view path) const {
  const auto found = std::find_if(rules_.rbegin(), rules_.rend(), [&](const access_rule& each) {
    return each.level != access_level::hidden && is_within(path, each.path);
  });
  return found != rules_.rend() && is_of_the_machine(found->level);
}

bool access_map::hides_within(std::string_view folder) const {
  const auto is_exposed = [&](const std::string& path) {
    return is_within(path, folder) && lies_in_shown_folder(path);
  };
  return (!home_.empty() && is_exposed(home_)) ||
         std::ranges::any_of(rules_, [&](const auto& each) {
           return each.level == access_level::hidden && is_exposed(each.path);
         });
}

bool access_map::is_pinned(std::string_view path) const {
  return (!home_.empty() && is_within(home_, path)) ||
         std::ranges::any_of(rules_, [&](const access_rule& each) {
           return is_within(each.path, path) && !(each.is_granted && each.path == path);
         });
}

std::optional<std::string> access_map::trusted_path(const std::string& path) const {
  const link_route route{path};
  const auto is_writable = [&](const auto& link) { return at(link) == access_level::write; };
  if (route.is_loop() || std::ranges::any_of(route.links, is_writable)) return std::nullopt;
  return open_without_links(AT_FDCWD, route.end, O_PATH, 0) ? std::optional{route.end}
                                                            : std::nullopt;
}

}  // namespace bulkhead::os
