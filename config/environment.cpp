#include "config/environment.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <clocale>

#include "base/user.hpp"
#include "config/expansion.hpp"
#include "config/folders.hpp"
#include "config/secret_variables.hpp"
#include "keeper/protocol.hpp"
#include "sandbox/tokens.hpp"

namespace bulkhead {
namespace {

constexpr std::array sandbox_patterns{
    "PATH",        "LANG",       "LANGUAGE",     "LC_*",
    "TZ",          "EMAIL",      "GIT_AUTHOR_*", "GIT_COMMITTER_*",
    "CC",          "CXX",        "JAVA_HOME",    "GOROOT",
    "RUSTUP_HOME", "PYENV_ROOT", "VIRTUAL_ENV",  "CONDA_PREFIX"};

/// More that the user's own sandbox gets. Those that name a cache stay out, since it has its own.
constexpr std::array toolchain_patterns{
    "CFLAGS",          "CONDA_DEFAULT_ENV",  "CPPFLAGS",
    "CUDA_*",          "CXXFLAGS",           "GOFLAGS",
    "GONO*",           "GOPRIVATE",          "GOPROXY",
    "GOSUMDB",         "GOTOOLCHAIN",        "LDFLAGS",
    "LD_LIBRARY_PATH", "MAKEFLAGS",          "NPM_CONFIG_REGISTRY",
    "NVM_DIR",         "PIP_*INDEX*",        "PKG_CONFIG_PATH",
    "PYENV_VERSION",   "RUSTFLAGS",          "RUSTUP_TOOLCHAIN",
    "UV_*INDEX*",      "npm_config_registry"};

constexpr std::array locale_variables{
    "LANG",           "LC_ALL",     "LC_CTYPE", "LC_COLLATE",  "LC_MESSAGES",
    "LC_MONETARY",    "LC_NUMERIC", "LC_TIME",  "LC_ADDRESS",  "LC_IDENTIFICATION",
    "LC_MEASUREMENT", "LC_NAME",    "LC_PAPER", "LC_TELEPHONE"};

/// Each would open a dialog on the user's own screen.
constexpr std::array prompting_variables{"GIT_ASKPASS", "SSH_ASKPASS", "SUDO_ASKPASS", "GPG_TTY"};

/// Each would outrank the PAGER, EDITOR or setting that a command chooses.
constexpr std::array overriding_variables{"GIT_PAGER", "MANPAGER",   "SYSTEMD_PAGER",
                                          "GH_PAGER",  "GIT_EDITOR", "GIT_SEQUENCE_EDITOR",
                                          "VISUAL"};

/// Of the ways to say each of these, the one that yields to the others.
variable_map settings_for_all() {
  return {{"PAGER", "cat"},
          {"TERM", "dumb"},
          {"GCM_INTERACTIVE", "never"},
          {"PYTHON_BASIC_REPL", "1"},  // From 3.13 on, the other redraws its line at each key.
          // Python holds back what it writes to a pipe, which makes a job's log look stuck.
          {"PYTHONUNBUFFERED", "1"}};
}

/// Git has no way to outrank the user's own editor, which waits for a person, but not a command's
/// `-c core.editor`. So this outranks both, and then runs the one that the command or its
/// repository chose. In a sandbox every setting is the work of commands.
std::string git_editor(std::string_view setting, std::string_view otherwise, bool is_sandboxed) {
  constexpr auto pass_over_users =
      R"(case $e in global*|system*) echo "The ${{e%%[[:space:]]*}} {0} was not run, as it may wait for a person. Choose one with git -c {0}=..." >&2; e=;; esac; )";
  return fmt::format(
      R"(sh -c 'e=$(git config --show-scope {}); {}e=${{e#*[[:space:]]}}; eval "${{e:-{}}} \"\$@\""' sh)",
      setting, is_sandboxed ? "" : fmt::format(pass_over_users, setting), otherwise);
}

variable_map settings_without_terminal(bool is_sandboxed) {
  // `true` accepts a prepared message, as in a merge, and leaves an empty one to be refused.
  return {
      {"EDITOR", "true"},
      {"GIT_EDITOR", git_editor("core.editor", "${VISUAL:-${EDITOR:-true}}", is_sandboxed)},
      {"GIT_SEQUENCE_EDITOR", git_editor("sequence.editor", "$(git var GIT_EDITOR)", is_sandboxed)},
      {"GIT_TERMINAL_PROMPT", "0"},
      {"SSH_ASKPASS", "false"},
      {"DEBIAN_FRONTEND", "noninteractive"}};
}

template <class Patterns>
bool is_passed(const std::string& name, const Patterns& patterns) {
  return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
    return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

variable_map variables_in(const char* const* entries) {
  variable_map variables;
  for (; *entries != nullptr; ++entries) {
    const std::string_view entry = *entries;
    if (const auto equals = entry.find('='); equals != std::string_view::npos)
      variables[std::string{entry.substr(0, equals)}] = entry.substr(equals + 1);
  }
  return variables;
}

/// Git refuses to run if GIT_CONFIG_COUNT promises a setting that is missing.
void drop_broken_git_settings(variable_map& variables, const variable_map& inherited) {
  const auto is_missing = [&](const auto& each) {
    return each.first.starts_with("GIT_CONFIG_") && each.first != "GIT_CONFIG_PARAMETERS" &&
           !variables.contains(each.first);
  };
  if (std::any_of(inherited.begin(), inherited.end(), is_missing))
    variables.erase("GIT_CONFIG_COUNT");
}

/// What commands may have of the server's variables, but for `shell.pass_env`.
variable_map harmless_part(variable_map variables, const settings& chosen) {
  // Without its registry, a package manager would ask the public one for private names.
  for (auto& [name, value] : variables) {
    if (chosen.sandbox.enabled && is_passed(name, toolchain_patterns))
      value = os::without_users(value);
  }
  std::erase_if(variables, [](const auto& each) { return looks_secret(each.first, each.second); });
  for (const char* name : prompting_variables) variables.erase(name);
  for (const auto& [key, reference] : chosen.secret_references()) {
    if (reference.from == secret_reference::source::variable) variables.erase(reference.name);
  }
  if (!chosen.sandbox.enabled) return variables;
  const bool is_personal = chosen.sandbox.is_personal;
  std::erase_if(variables, [&](const auto& each) {
    return !is_passed(each.first, sandbox_patterns) &&
           !(is_personal && is_passed(each.first, toolchain_patterns));
  });
  const auto user = os::user_name();
  variables.insert(
      {{"HOME", commands_home(chosen)}, {"USER", user}, {"LOGNAME", user}, {"SHELL", "/bin/bash"}});
  return variables;
}

/// The variable that decides what a character is, or null if none has a value.
const char* ruling_locale_variable(const variable_map& variables) {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    if (variables.contains(name) && !variables.at(name).empty()) return name;
  }
  return nullptr;
}

constexpr const char* plain_locale = "C.UTF-8";

bool is_installed(const std::string& locale) {
  if (locale == plain_locale) return true;  // There is no other to fall back on.
  auto* const loaded = ::newlocale(LC_ALL_MASK, locale.c_str(), nullptr);
  if (loaded != nullptr) ::freelocale(loaded);
  return loaded != nullptr;
}

/// A program falls back to ASCII if the locale of any category is missing, even that of LC_PAPER.
void settle_locale(variable_map& variables) {
  const char* ruling = ruling_locale_variable(variables);
  for (const char* name : locale_variables) {
    if (variables.contains(name) && !is_installed(variables.at(name))) variables.erase(name);
  }
  if (ruling != nullptr && variables.contains(ruling)) return;
  // LANG where that will do, since it yields to whatever a command sets.
  const bool has_rival = ruling != nullptr && ruling_locale_variable(variables) != nullptr;
  variables[has_rival ? ruling : "LANG"] = plain_locale;
}

}  // namespace

bool is_variable_name(std::string_view name) {
  return !name.empty() && std::none_of(name.begin(), name.end(), [](unsigned char byte) {
    return byte == '=' || byte <= ' ';
  });
}

command_environment::command_environment(const settings& chosen, const char* const* inherited)
    : unattended_(settings_without_terminal(chosen.sandbox.enabled)) {
  const auto& shell = chosen.shell;
  const auto servers = variables_in(inherited);
  variables_ = harmless_part(servers, chosen);
  for (const auto& each : servers) {
    if (is_passed(each.first, shell.pass_env)) variables_.insert(each);
  }
  drop_broken_git_settings(variables_, servers);
  settle_locale(variables_);
  for (const char* name : overriding_variables) variables_.erase(name);
  for (const auto& [name, value] : settings_for_all()) variables_[name] = value;

  const auto insist = [this](const std::string& name, const std::string& value) {
    variables_[name] = value;
    unattended_.erase(name);
    attended_.erase(name);
  };
  // Only its exact name lets one of ours give way: nobody who writes "*" is asking for an editor.
  for (const auto& name : shell.pass_env) {
    if (servers.contains(name)) insist(name, servers.at(name));
  }
  for (const auto& [name, each] : shell.secret_env) {
    insist(name, each.value);
    secrets_.push_back(each.value);
  }
  if (!chosen.sandbox.enabled) return;
  // Their values are not masked: what a mask holds back would tell a command how they start.
  for (const auto& [name, each] : chosen.sandbox.network.credentials)
    insist(name, stand_in_for(name, each));
}

std::vector<std::string> command_environment::with(const std::vector<std::string>& additions,
                                                   std::string_view cwd, bool has_terminal,
                                                   const os::variable_changes& kept) const {
  auto merged = variables_;
  for (const auto& [name, value] : has_terminal ? attended_ : unattended_) merged[name] = value;
  for (const auto& [name, value] : kept) {
    merged.erase(name);
    if (value) merged[name] = *value;
  }
  expander asked{merged, cwd};
  for (const auto& entry : additions) asked.assign(entry);
  merged.erase(std::string{os::job_id_variable});  // The keeper sets it.
  std::vector<std::string> entries;
  entries.reserve(merged.size());
  for (const auto& [name, value] : merged) entries.emplace_back(name).append("=").append(value);
  return entries;
}

}  // namespace bulkhead
