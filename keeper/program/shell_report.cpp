#include "keeper/program/shell_report.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <csignal>

#include "keeper/kept_shell.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_stages = 64;
constexpr std::size_t max_report_bytes = 8 * shell_file::max_bytes;

/// For the length of a group, bash saves 3 as 10 and has that close on exec. A copy of it closes
/// too, so no program inherits the file.
constexpr const char* hide_descriptor = "{ exec 254>&10; } 3>&-; exec 3>&-\n";

/// The command's own values of these two would keep bash from reading ours.
constexpr const char* run_own_prelude = R"(unset BASH_ENV
if [[ -v OWN_BASH_ENV ]]; then
  export BASH_ENV=$OWN_BASH_ENV; unset OWN_BASH_ENV
  [[ ! -r ${BASH_ENV@P} ]] || . "${BASH_ENV@P}"
fi
if [[ -v OWN_POSIXLY_CORRECT ]]; then export POSIXLY_CORRECT=$OWN_POSIXLY_CORRECT; unset OWN_POSIXLY_CORRECT; fi
)";

// A NUL ends each field of a report, and an empty field ends a list.

constexpr const char* print_stages = R"(builtin printf "%s\0" "${PIPESTATUS[@]}" "")";

/// Python's `deactivate` needs variables that `activate` does not export.
constexpr const char* print_state =
    R"(builtin pwd && builtin printf "\0" && builtin command -p env -0 && builtin printf "\0" && )"
    R"(builtin declare -f && { [[ ! ${!_OLD_VIRTUAL_*} ]] || builtin declare -p "${!_OLD_VIRTUAL_@}"; } && )"
    R"({ builtin shopt -p extglob || :; } && builtin printf "\0" && )"
    R"(builtin umask -p && builtin printf "\0")";

/// It shows nothing under `set -x`, and does not fail under `set -e`.
std::string reporting(const std::string& commands) {
  return "{ " + commands + " || :; } 2>/dev/null >&254";
}

/// A rough reading: a `|` that is neither in quotes nor half of `||`.
bool may_have_pipeline(std::string_view command) {
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char next = command[at];
    if ((next == '\\' && quote != '\'') || command.substr(at, 2) == "||") {
      ++at;
    } else if (quote == 0 ? next == '\'' || next == '"' : next == quote) {
      quote = quote == 0 ? next : '\0';
    } else if (next == '|' && quote == 0) {
      return true;
    }
  }
  // An odd quote is in a comment or a here-document, and has misled us.
  return quote != 0 && command.find('|') != command.npos;
}

/// Empty if nothing is to be reported.
std::string trap_for(const launch& spec) {
  const auto at_exit = [](const std::string& commands) {
    return "builtin trap '" + reporting(commands) + "' EXIT\n";
  };
  if (spec.memory.file.empty()) return may_have_pipeline(spec.command) ? at_exit(print_stages) : "";
  return reporting(print_state) + '\n' + at_exit(print_stages + std::string{"; "} + print_state);
}

/// They need extglob to be parsed, and end with how it was set. One that fails must not end the
/// prelude.
std::string loading(const std::string& definitions) {
  if (definitions.empty()) return {};
  return "shopt -s extglob\neval '" + boost::replace_all_copy(definitions, "'", R"('\'')") + "'\n";
}

/// SIGPIPE only means that the next stage had read enough.
bool is_failure(int code) {
  return code != 0 && code != 128 + SIGPIPE;
}

class report_reader {
 public:
  explicit report_reader(std::string bytes) : bytes_(std::move(bytes)) {}

  std::vector<int> stages() {
    std::vector<int> codes;
    for (auto code = field(); !code.empty(); code = field()) {
      // Past the limit, the last but one stands for all that are left out.
      if (codes.size() == max_stages) {
        if (auto& merged = codes[max_stages - 2]; !is_failure(merged)) merged = codes.back();
        codes.pop_back();
      }
      codes.push_back(static_cast<std::uint8_t>(number_after("", code).value_or(0)));
    }
    return codes;
  }

  kept_shell state() {
    kept_shell found;
    const auto line = field();
    found.cwd = line.substr(0, line.size() - 1);
    for (auto entry = field(); !entry.empty(); entry = field()) {
      const auto name = entry.substr(0, entry.find('='));
      const bool is_bashs_own =
          name == "_" || name == "PWD" || name == "SHLVL" || name.starts_with("BASH_FUNC_");
      if (!is_bashs_own) found.variables[name] = entry.substr(entry.find('=') + 1);
    }
    found.definitions = field();
    found.umask = field();
    return found;
  }

 private:
  std::string field() {
    const auto end = bytes_.find('\0', position_);
    if (end == std::string::npos)
      throw std::runtime_error{"it used `exec`, set an EXIT trap of its own or exported too much"};
    const auto start = std::exchange(position_, end + 1);
    return bytes_.substr(start, end - start);
  }

  std::string bytes_;
  std::size_t position_ = 0;
};

bool hides_failure(const std::vector<int>& stages) {
  return !stages.empty() && std::any_of(stages.begin(), stages.end() - 1, is_failure);
}

kept_shell changes_between(const kept_shell& before, kept_shell after) {
  if (after.definitions == before.definitions) after.definitions.reset();
  if (after.umask == before.umask) after.umask.reset();
  for (const auto& [name, value] : before.variables) {
    if (after.variables[name] == value) after.variables.erase(name);
  }
  return after;
}

}  // namespace

std::optional<shell_report> shell_report::arrange_for(launch& spec) {
  const auto trap = spec.argv.empty() ? trap_for(spec) : "";
  if (trap.empty() && spec.memory.definitions.empty()) return std::nullopt;
  return shell_report{spec,
                      hide_descriptor + loading(spec.memory.definitions) + run_own_prelude + trap};
}

shell_report::shell_report(launch& spec, const std::string& prelude)
    : file_(memory_file(prelude)),
      prelude_bytes_(prelude.size()),
      memory_(std::exchange(spec.memory, {})) {
  ::lseek(file_.get(), 0, SEEK_END);
  for (auto& entry : spec.env) {
    if (entry.starts_with("BASH_ENV=") || entry.starts_with("POSIXLY_CORRECT="))
      entry.insert(0, "OWN_");
  }
  spec.env.emplace_back("BASH_ENV=/proc/self/fd/3");
}

void shell_report::add_to(command_exit& exit) const try {
  if (!exit.exit_code) return;
  report_reader report{read_at(file_.get(), prelude_bytes_, max_report_bytes)};
  const auto before = memory_.file.empty() ? kept_shell{} : report.state();
  if (auto stages = report.stages(); hides_failure(stages))
    exit.stage_exit_codes = std::move(stages);
  if (memory_.file.empty()) return;
  auto changes = changes_between(before, report.state());
  if (changes.cwd == before.cwd && !memory_.moves_shell) changes.cwd.reset();
  if (changes != kept_shell{}) shell_file{memory_.file, memory_.secrets}.merge(changes);
} catch (const std::runtime_error& error) {
  if (!memory_.file.empty()) exit.why_shell_not_kept = error.what();
}

}  // namespace bulkhead::os
