/// What git, npm and ssh need in order to use the gate's credentials and the user's agent.

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <set>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "base/shell_word.hpp"
#include "sandbox/git_settings.hpp"
#include "sandbox/network/gate_protocol.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_ssh_file_bytes = std::size_t{4} << 20;

/// The others name keys, programs or sockets outside.
constexpr std::array kept_ssh_settings{"host", "hostkeyalias", "hostname",
                                       "port", "proxyjump",    "user"};

void add_stand_in(view& shown, const credential& given, std::string where) {
  if (where.ends_with(":443")) where.resize(where.size() - 4);
  const auto set = [&](const char* key, const std::string& value) {
    shown.settings_copies[".gitconfig"] +=
        git_setting{"credential", "https://" + where, key, value}.text();
  };
  set("username", "x-access-token");
  set("helper", "!f() { echo password=" + given.stand_in + "; }; f");
  if (where.starts_with('*')) return;
  // Npm wants a token for the very path of its registry.
  auto& npm = shown.settings_copies[".npmrc"];
  const auto site = "//" + where + '/';
  std::set registries{site};
  for (auto at = npm.find(':' + site); at != npm.npos; at = npm.find(':' + site, at + 1)) {
    const auto named = npm.substr(at + 1, npm.find_first_of(" \t\r\n\"'", at) - at - 1);
    registries.insert(named.ends_with('/') ? named : named + '/');
  }
  for (const auto& each : registries) npm += '\n' + each + ":_authToken=" + given.stand_in + '\n';
}

std::string harmless_ssh_settings(const std::string& text) {
  std::vector<std::string> lines;
  std::string kept;
  for (auto& line : boost::split(lines, text, boost::is_any_of("\n"))) {
    boost::trim(line);
    const auto name = boost::to_lower_copy(line.substr(0, line.find_first_of(" \t=")));
    if (name == "match") kept += "Host !*\n";  // It may run a program, so its part is never used.
    if (std::ranges::count(kept_ssh_settings, name) > 0) kept += line + '\n';
  }
  return kept;
}

void add_ssh(view& shown) {
  const auto original = [&](const char* name) {
    const auto path = joined(shown.home, name);
    shown.depend_on_contents(path);
    return start_of_file(shown.trusted_path(path).value_or(""), max_ssh_file_bytes).value_or("");
  };
  const auto known_hosts = joined(shown.private_home, ".ssh/known_hosts");
  shown.variables["SSH_AUTH_SOCK"] = ssh_agent_in_sandbox;
  shown.settings_copies[".ssh/known_hosts"] = original(".ssh/known_hosts");
  shown.settings_copies[".ssh/config"] = "UserKnownHostsFile \"" + known_hosts + "\"\n" +
                                         harmless_ssh_settings(original(".ssh/config"));
  if (!shown.is_home_apart()) return;
  shown.show(joined(shown.home, ".ssh/known_hosts"));
  shown.variables["GIT_SSH_COMMAND"] =
      "ssh -F " + shell_word(joined(shown.private_home, ".ssh/config"));
}

}  // namespace

void add_network_settings(view& shown) {
  for (const auto& each : shown.network.credentials) {
    for (const auto& where : each.hosts) add_stand_in(shown, each, where);
  }
  if (!shown.network.ssh_agent.empty()) add_ssh(shown);
}

}  // namespace bulkhead::os
