#include "config/environment.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "os/keeper_protocol.hpp"
#include "os/user.hpp"

namespace bulkhead {
namespace {

constexpr std::array secret_patterns{"*KEY*", "*TOKEN*", "*SECRET*", "*PASSWORD*", "*CREDENTIAL*"};

constexpr std::array sandbox_patterns{
    "PATH",        "LANG",       "LANGUAGE",     "LC_*",
    "TZ",          "EMAIL",      "GIT_AUTHOR_*", "GIT_COMMITTER_*",
    "CC",          "CXX",        "JAVA_HOME",    "GOROOT",
    "RUSTUP_HOME", "PYENV_ROOT", "VIRTUAL_ENV",  "CONDA_PREFIX"};

/// Each would open a dialog or an editor that nobody is there to answer.
constexpr std::array prompting_variables{"GIT_ASKPASS", "SSH_ASKPASS", "SUDO_ASKPASS",
                                         "GIT_SEQUENCE_EDITOR", "GPG_TTY"};

constexpr std::array unattended_settings{
    "PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "SYSTEMD_PAGER=cat", "GH_PAGER=cat",
    // `true` accepts a prepared message, as in a merge, and leaves an empty one to be refused.
    "EDITOR=true", "VISUAL=true", "GIT_EDITOR=true",  //
    "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "SSH_ASKPASS_REQUIRE=never",
    "DEBIAN_FRONTEND=noninteractive", "TERM=dumb",
    // Python holds back what it writes to a pipe, which makes a job's log look stuck.
    "PYTHONUNBUFFERED=1"};

bool looks_secret(const std::string& name) {
  // Git refuses to run if GIT_CONFIG_COUNT promises a key that is missing.
  if (name.starts_with("GIT_CONFIG_KEY_")) return false;
  return std::any_of(secret_patterns.begin(), secret_patterns.end(), [&](const char* pattern) {
    return ::fnmatch(pattern, name.c_str(), FNM_CASEFOLD) == 0;
  });
}

template <class Patterns>
bool is_passed(const std::string& name, const Patterns& patterns) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

void assign(std::map<std::string, std::string>& variables, std::string_view entry) {
  const auto equals = entry.find('=');
  if (equals == std::string_view::npos) return;
  variables[std::string{entry.substr(0, equals)}] = entry.substr(equals + 1);
}

}  // namespace

bool is_variable_name(std::string_view name) {
  return !name.empty() && std::none_of(name.begin(), name.end(), [](unsigned char byte) {
    return byte == '=' || byte <= ' ';
  });
}

command_environment::command_environment(const settings& chosen, const char* const* inherited) {
  const auto& shell = chosen.shell;
  for (; *inherited != nullptr; ++inherited) assign(variables_, *inherited);
  auto passed = variables_;
  std::erase_if(passed, [&](const auto& each) { return !is_passed(each.first, shell.pass_env); });

  std::erase_if(variables_, [](const auto& each) { return looks_secret(each.first); });
  for (const char* name : prompting_variables) variables_.erase(name);
  for (const auto& [name, each] : shell.secret_env) {
    if (each.reference.from == secret_reference::source::variable)
      variables_.erase(each.reference.name);
  }
  if (chosen.sandbox.enabled) {
    std::erase_if(variables_,
                  [](const auto& each) { return !is_passed(each.first, sandbox_patterns); });
    const auto user = os::user_name();
    variables_.insert(
        {{"HOME", sandbox_home}, {"USER", user}, {"LOGNAME", user}, {"SHELL", "/bin/bash"}});
  }
  variables_.merge(passed);
  for (const std::string_view entry : unattended_settings) {
    // Only its exact name lets one through: nobody who writes "*" is asking for an editor.
    const std::string name{entry.substr(0, entry.find('='))};
    const bool is_named = std::count(shell.pass_env.begin(), shell.pass_env.end(), name) > 0;
    if (!is_named || !variables_.contains(name)) assign(variables_, entry);
  }
  for (const auto& [name, each] : shell.secret_env) variables_[name] = each.value;
}

std::vector<std::string> command_environment::with(
    const std::vector<std::string>& additions) const {
  auto merged = variables_;
  for (const auto& entry : additions) assign(merged, entry);
  merged.erase(std::string{os::job_id_variable});  // The keeper sets it.
  std::vector<std::string> entries;
  entries.reserve(merged.size());
  for (const auto& [name, value] : merged) entries.emplace_back(name).append("=").append(value);
  return entries;
}

}  // namespace bulkhead
