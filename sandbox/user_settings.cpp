/// The settings of git and the package managers, as copies that hold no token.

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/ascii.hpp"
#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/tokens.hpp"
#include "sandbox/users_git_files.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

constexpr std::array package_settings{
    ".cargo/config",   ".cargo/config.toml", ".condarc", ".config/go/env", ".config/pip/pip.conf",
    ".config/pnpm/rc", ".config/uv/uv.toml", ".npmrc",   ".pip/pip.conf",  ".yarnrc",
    ".yarnrc.yml"};

/// Each needs a key, a person or a program outside, or would put hooks into new repositories.
constexpr std::array unusable_git_settings{"*.gpgsign",      "core.askpass", "core.editor",
                                           "core.fsmonitor", "credential.*", "init.templatedir",
                                           "sequence.editor"};

constexpr std::array authority_settings{"cafile",          "cainfo",     "cert",
                                        "httpsCaFilePath", "ssl_verify", "sslcainfo"};
constexpr std::array proxy_settings_names{"http-proxy", "httpProxy", "https-proxy", "httpsProxy",
                                          "proxy"};

bool is_among(std::string_view name, const auto& names) {
  return std::ranges::count(names, name) > 0;
}

/// The gate takes over a proxy and an authority, since a command could reach neither. It heeds no
/// `file` that a command can write. Gives whether the setting is one of those.
bool hand_to_gate(view& shown, const std::string& file, std::string_view name,
                  const std::string& value) {
  network_access unheeded;
  auto& network = shown.access.at(file) == access_level::write ? unheeded : shown.network;
  auto& proxy = network.proxy;
  if (is_among(name, authority_settings) && (value.starts_with('/') || value.starts_with("~/"))) {
    network.authorities.push_back(path_in_git_setting(value, "/", shown.home));
    return true;
  }
  if (name == "noproxy") proxy.exceptions += ',' + value;
  if (!is_among(name, proxy_settings_names)) return false;
  if (proxy.for_https.empty() && proxy.for_http.empty() && value.find(':') != value.npos)
    proxy.for_http = proxy.for_https = value;
  return true;
}

bool hand_to_gate(view& shown, const std::string& file, std::string_view line) {
  const auto trimmed = [](std::string_view text) { return ascii::trimmed(text, " \t\r\n\"'"); };
  const auto end = line.find_first_of("=:");
  return end != line.npos &&
         hand_to_gate(shown, file, trimmed(line.substr(0, end)), trimmed(line.substr(end + 1)));
}

bool is_usable(const git_setting& setting) {
  const auto name = setting.name();
  const bool is_secret = setting.section != "alias" && mentions_secret(setting.key);
  return !is_secret &&
         setting.subsection.value_or("") == without_credentials(setting.subsection.value_or("")) &&
         std::ranges::none_of(unusable_git_settings,
                              [&](auto* each) { return ::fnmatch(each, name.c_str(), 0) == 0; });
}

bool is_free_of_secrets(const std::string& git_file) {
  const auto text = start_of_file(git_file, max_git_settings_bytes).value_or("");
  for (std::string_view rest = text; !rest.empty();) {
    const auto line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    // A key to sign with is only named, and so is the heading of a helper.
    if (line.find('=') != line.npos && line.find("signingkey") == line.npos && sets_secret(line))
      return false;
  }
  return text == without_credentials(text);
}

/// Cargo reads the settings of every folder above a project.
bool has_root_in_home(const view& shown) {
  return std::ranges::any_of(shown.access.rules(), [&](const access_rule& each) {
    return each.level == access_level::write && is_within(each.path, shown.home);
  });
}

class git_copier {
 public:
  explicit git_copier(view& shown) : shown_(shown) {}

  std::string copy_of(const std::string& path) {
    shown_.depend_on_contents(path);
    const auto real = shown_.access.trusted_path(path);
    if (!real || ++files_ > max_git_files) return {};
    std::string copy;
    for (auto& setting : git_settings::in_file(*real).all) {
      if (!is_usable(setting) || (setting.section == "http" && !setting.subsection &&
                                  hand_to_gate(shown_, *real, setting.key, setting.value)))
        continue;
      const auto named = path_in_git_setting(setting.value, folder_of(path), shown_.home);
      if (setting.name() == "core.excludesfile" || setting.name() == "core.attributesfile" ||
          setting.name() == "commit.template")
        setting.value = reachable_name(setting.value, named, *real);
      if (setting.is_include()) {
        const auto name = ".config/git/included-" + std::to_string(++copies_);
        shown_.settings_copies[name] = copy_of(named);
        setting.value = joined(shown_.private_home, name);
      }
      setting.value = without_credentials(setting.value);
      copy += setting.text();
    }
    return copy;
  }

 private:
  /// What a dotfile links to may be hidden, and git stops at a file that it may not read.
  std::string reachable_name(const std::string& written, const std::string& named,
                             const std::string& settings) {
    shown_.show(named);
    const auto real = shown_.access.trusted_path(named);
    if (!real || !link_target(named) || shown_.access.shows(*real) ||
        shown_.access.is_writable(settings))
      return written;
    shown_.depend_on_contents(named);
    const auto name = ".config/git/named-" + std::to_string(++copies_);
    shown_.settings_copies[name] = start_of_file(*real, max_git_settings_bytes).value_or("");
    return joined(shown_.private_home, name);
  }

  view& shown_;
  std::size_t files_ = 0;
  std::size_t copies_ = 0;
};

}  // namespace

void add_user_settings(view& shown) {
  git_copier git{shown};
  const users_git_files git_files{shown.home};
  for (const auto& path : users_git_files::possible_settings(shown.home))
    shown.depend_on_contents(path);
  for (const auto& path : users_git_files::possible_passwords(shown.home)) shown.depend_on(path);
  for (const auto& path : git_files.own_settings)
    shown.settings_copies[".gitconfig"] += git.copy_of(path);
  // Libgit2 heeds no variable that names the copy, and stops at a file that it may not read.
  for (const auto& path : {std::string{"/etc/gitconfig"}, joined(shown.home, ".gitconfig")}) {
    if (shown.is_home_apart() && is_free_of_secrets(path)) shown.show(path);
  }
  const auto original = [&](const std::string& path) {
    shown.depend_on_contents(path);
    const auto real = shown.access.trusted_path(path);
    return real ? start_of_file(*real, max_git_settings_bytes).value_or("") : "";
  };
  for (const char* name : {"attributes", "ignore"})
    shown.settings_copies[joined(".config/git", name)] = original(joined(git_files.folder, name));
  for (const char* name : package_settings) {
    const auto text = original(joined(shown.home, name));
    const auto real = text.empty() ? "" : real_path(joined(shown.home, name)).value_or("");
    const auto& copy = shown.settings_copies[name] = without_tokens(
        text, [&](std::string_view line) { return !hand_to_gate(shown, real, line); });
    // Some tools also look in $HOME itself, and stop at a file that they may not read.
    if (!shown.is_home_apart()) continue;
    if (copy == text) shown.show(joined(shown.home, name));
    if (copy == text || shown.access.shows(real)) continue;
    shown.stand_ins[real] = copy;
    shown.needs_stand_ins |= is_within(name, ".cargo") && has_root_in_home(shown);
  }
}

}  // namespace bulkhead::os
