/// What git, npm and ssh need in order to use the gate's credentials and the user's agent.

#include <algorithm>
#include <array>
#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <set>

#include "base/ascii.hpp"
#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "base/shell_word.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/network/gate_protocol.hpp"
#include "sandbox/repository.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_include_depth = 16;  // As in ssh.
constexpr std::size_t max_ssh_file_bytes = std::size_t{4} << 20;

/// The others name keys, programs or sockets outside.
constexpr std::array kept_ssh_settings{"host", "hostkeyalias", "hostname",
                                       "port", "proxyjump",    "user"};

void add_stand_in(std::string& git, std::string& npm, const credential& given, std::string where) {
  if (where.ends_with(":443")) where.resize(where.size() - 4);
  const auto set = [&](const char* key, const std::string& value) {
    git += git_setting{"credential", "https://" + where, key, value}.text();
  };
  set("username", "x-access-token");
  set("helper", "!f() { echo password=" + given.stand_in + "; }; f");
  if (where.starts_with('*')) return;
  // Npm wants a token for the very path of its registry.
  const auto site = "//" + where + '/';
  std::set registries{site};
  for (auto at = npm.find(':' + site); at != npm.npos; at = npm.find(':' + site, at + 1)) {
    const auto named = npm.substr(at + 1, npm.find_first_of(" \t\r\n\"'", at) - at - 1);
    registries.insert(named.ends_with('/') ? named : named + '/');
  }
  for (const auto& each : registries) npm += '\n' + each + ":_authToken=" + given.stand_in + '\n';
}

std::string users_file(view& shown, const std::string& path) {
  shown.depend_on_contents(path);
  return start_of_file(shown.access.trusted_path(path).value_or(""), max_ssh_file_bytes)
      .value_or("");
}

struct ssh_includes {
  std::vector<std::string> open;
  std::set<std::string> seen;
  bool has_loop = false;
};

std::string harmless_ssh_settings(view& shown, const std::string& path, ssh_includes& includes) {
  includes.has_loop |= std::ranges::count(includes.open, path) > 0;
  // Files that all include each other would be read in every order.
  if (includes.open.size() > max_include_depth ||
      (!includes.seen.insert(path).second && includes.has_loop))
    return {};
  // What a command can write could include any file of the user's.
  if (shown.access.at(real_path(path).value_or(path)) == access_level::write) return {};
  includes.open.push_back(path);
  const auto text = users_file(shown, path);
  std::vector<std::string> lines;
  std::string kept;
  for (auto& line : boost::split(lines, text, boost::is_any_of("\n"))) {
    line = ascii::trimmed(line);
    std::vector<std::string> words;
    boost::split(words, line, boost::is_any_of(" \t=\""), boost::token_compress_on);
    const auto name = ascii::lowered(words.front());
    if (name == "match") kept += "Host !*\n";  // It may run a program, so its part is never used.
    if (std::ranges::count(kept_ssh_settings, name) > 0) kept += line + '\n';
    for (std::size_t at = 1; name == "include" && at < words.size(); ++at) {
      for (const auto& each :
           paths_matching(path_in_git_setting(words[at], joined(shown.home, ".ssh"), shown.home)))
        kept += harmless_ssh_settings(shown, each, includes);
    }
  }
  includes.open.pop_back();
  return kept;
}

void add_ssh(view& shown) {
  const auto known = users_file(shown, joined(shown.home, ".ssh/known_hosts"));
  if (known.empty() && shown.network.ssh_agent.empty()) return;
  const auto known_hosts = joined(shown.private_home, ".ssh/known_hosts");
  shown.variables["SSH_AUTH_SOCK"] = ssh_agent_in_sandbox;
  shown.settings_copies[".ssh/known_hosts"] = known;
  ssh_includes includes;
  shown.settings_copies[".ssh/config"] =
      "UserKnownHostsFile \"" + known_hosts + "\"\n" +
      harmless_ssh_settings(shown, joined(shown.home, ".ssh/config"), includes);
  if (!shown.is_home_apart()) return;
  shown.show(joined(shown.home, ".ssh/known_hosts"));
  shown.variables["GIT_SSH_COMMAND"] =
      "ssh -F " + shell_word(joined(shown.private_home, ".ssh/config"));
}

}  // namespace

void add_network_settings(view& shown, const confinement& cell) {
  // In a tenant's home the usual files are its own, and not copies of ours.
  const std::string git = cell.is_personal() ? ".gitconfig" : ".config/bulkhead/gitconfig";
  const std::string npm = cell.is_personal() ? ".npmrc" : ".config/bulkhead/npmrc";
  for (const auto& each : shown.network.credentials) {
    for (const auto& where : each.hosts)
      add_stand_in(shown.settings_copies[git], shown.settings_copies[npm], each, where);
    if (cell.is_personal()) continue;
    shown.variables["GIT_CONFIG_SYSTEM"] = joined(shown.private_home, git);
    shown.variables["npm_config_globalconfig"] = joined(shown.private_home, npm);
  }
  if (cell.is_personal()) add_ssh(shown);
}

}  // namespace bulkhead::os
