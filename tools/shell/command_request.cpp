#include "tools/shell/command_request.hpp"

#include <fmt/format.h>

#include <climits>

#include "base/digest.hpp"
#include "base/names.hpp"
#include "base/random_id.hpp"
#include "base/utf8.hpp"
#include "tools/shell/clearance.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_command_bytes = 4 * mib;

/// A record is read at each look at its job, so it has only the start of a longer command.
constexpr std::size_t max_recorded_bytes = 128 * kib;
constexpr std::size_t recorded_start_bytes = 4 * kib;

void require_passable(std::string_view name, std::string_view text,
                      std::size_t max_bytes = os::max_exec_string_bytes) {
  if (text.find('\0') != std::string_view::npos) {
    throw failure{error_class::invalid_argument,
                  fmt::format("`{}` holds a NUL character, which Linux cannot pass on.", name)};
  }
  if (text.size() > max_bytes) {
    throw failure{error_class::invalid_argument,
                  fmt::format("`{}` is over the limit of {} bytes. Put the data in a file, or "
                              "in `stdin`.",
                              name, max_bytes)};
  }
}

void require_variables(const std::vector<std::string>& entries) {
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const std::string_view entry = entries[index];
    require_passable("env", entry);
    const auto equals = entry.find('=');
    if (equals == std::string_view::npos || !is_variable_name(entry.substr(0, equals))) {
      throw failure{error_class::invalid_argument,
                    fmt::format("Item {} of `env` is not of the form NAME=value.", index + 1)};
    }
  }
}

std::string cwd_from(const arguments& given, const workspace& place) {
  const auto written = given.text("cwd").value_or("");
  require_passable("cwd", written);
  const auto meant = place.sandbox ? os::path_meant(written, place.sandbox->cell.is_personal()
                                                                 ? place.sandbox->cell.home
                                                                 : sandbox_home)
                                   : os::path_meant(written);
  auto cwd = place.settings.roots.front();
  // Only "." is dropped: what ".." means depends on symbolic links.
  for (const auto& part : std::filesystem::path{meant}) {
    if (!part.empty() && part != ".") cwd /= part;
  }
  return cwd;
}

/// The hash lets an idempotency key tell two long commands apart.
std::string recorded_form(const std::string& command, const os::secret_mask& secrets) {
  auto shown = secrets.apply(command);
  if (shown.size() <= max_recorded_bytes) return shown;
  return fmt::format("{} [{} bytes in all, with SHA-256 {}]",
                     abbreviated(shown, recorded_start_bytes), shown.size(), sha256(shown));
}

}  // namespace

std::vector<parameter> command_parameters(std::initializer_list<parameter> others) {
  std::vector<parameter> parameters{
      {"command", value_kind::text, "Run by bash -c.", true},
      {.name = "cwd",
       .kind = value_kind::text,
       .description = "Folder to run in. Default: the root.",
       .max_bytes = PATH_MAX},
      {"env", value_kind::text_list, "Extra variables, each NAME=value."},
      {"stdin", value_kind::text, "Its standard input."}};
  parameters.insert(parameters.end(), others);
  parameters.push_back(clearance::wish_parameter());
  return parameters;
}

launch launch_from(const arguments& given, const workspace& place, const named_shell& shell,
                   bool has_terminal) {
  const bool names_cwd = !given.text("cwd").value_or("").empty();
  auto command = launch_of(given.text("command").value(),
                           names_cwd || !shell.kept.cwd ? cwd_from(given, place) : *shell.kept.cwd,
                           given.text_list("env"), place, has_terminal, shell.kept.variables);
  command.input = given.text("stdin").value_or("");
  command.memory = shell.memory;
  command.memory.moves_shell = names_cwd && command.cwd != shell.kept.cwd;
  return command;
}

launch launch_of(std::string command, std::string cwd, const std::vector<std::string>& env,
                 const workspace& place, bool has_terminal, const os::variable_changes& kept) {
  require_passable("command", command, max_command_bytes);
  if (command.find_first_not_of(" \t\r\n") == std::string::npos) {
    throw failure{error_class::invalid_argument, "`command` is empty."};
  }
  require_variables(env);
  auto variables = place.environment.with(env, cwd, has_terminal, kept);
  return {.command = std::move(command),
          .cwd = std::move(cwd),
          .env = std::move(variables),
          .max_log_bytes = place.settings.jobs.max_log_bytes,
          .has_terminal = has_terminal,
          .limits = place.settings.limits.each_command,
          .sandbox = place.sandbox ? std::optional{place.sandbox->cell} : std::nullopt,
          .secrets = place.environment.secrets()};
}

job job_for(const launch& command, const workspace& place) {
  return {.id = os::new_job_id(),
          .tenant = place.tenant,
          .workspace = os::shown_name(place.settings.roots.front().native()),
          .command = recorded_form(command.command, place.secrets),
          .cwd = os::shown_name(place.secrets.apply(command.cwd)),
          .timeout = command.timeout,
          .is_interactive = command.has_terminal,
          .is_sandboxed = command.sandbox.has_value(),
          .created_at = wall_clock_now()};
}

failure bad_cwd(std::string_view cause, bool is_sandboxed) {
  return {
      error_class::not_found,
      fmt::format("Nothing was run: {}. Give `cwd` a folder that exists{}.",
                  printable(os::shown_name(cause)),
                  is_sandboxed
                      ? " and that the sandbox shows; the user can add one with `bulkhead allow`"
                      : "")};
}

}  // namespace bulkhead
