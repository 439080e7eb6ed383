#include "cli/doctor/setup_checks.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "app/keeper_checks.hpp"
#include "app/server.hpp"
#include "app/terminal.hpp"
#include "base/mounts.hpp"
#include "config/runner.hpp"
#include "storage/exit_on_fault.hpp"
#include "storage/local_disk.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

bool others_may(const fs::path& path, fs::perms access) {
  return (fs::status(path).permissions() & access) != fs::perms::none;
}

/// The service starts as its user, where `sudo bulkhead serve` reads these as root first.
void require_readable_by_service(const settings& chosen) {
  std::vector<fs::path> files{chosen.file};
  for (const auto& each : chosen.commands_secrets()) {
    if (each.from == secret_reference::source::file) files.emplace_back(each.name);
  }
  for (const auto& file : files) {
    if (::access(file.c_str(), R_OK) == 0) continue;
    throw std::runtime_error{
        fmt::format("the service runs as {}, who cannot read {}{}", *chosen.user, file.string(),
                    file == chosen.file ? "" : ". A secret of root's can be a credential:NAME")};
  }
}

}  // namespace

check_outcome check_secrets(const secret_survey& secrets) {
  if (!secrets.faults.empty())
    throw std::runtime_error{fmt::format("{}", fmt::join(secrets.faults, "; "))};
  return passed(secrets.values.empty()
                    ? "the settings name no secret"
                    : counted(secrets.values.size(), "secret") + ", readable and private");
}

check_outcome check_settings(const settings& chosen) {
  if (chosen.has_system_service()) require_readable_by_service(chosen);
  const bool has_file = ::access(chosen.file.c_str(), F_OK) == 0;
  if (has_file && others_may(chosen.file, fs::perms::others_write)) {
    return warning(fmt::format("every user can change {}: chmod o-w it", chosen.file.string()));
  }
  if (const auto notice = sandbox_notice(chosen)) return warning(*notice);
  const auto longest_call = chosen.limits.max_queue + chosen.shell.max_timeout + os::kill_grace;
  if (longest_call > chosen.limits.client_deadline) {
    return warning(fmt::format(
        "a call may take {}, and the client gives up after {}: lower shell.max_timeout_ms or "
        "limits.max_queue_ms, or correct limits.client_deadline_ms",
        readable(longest_call), readable(chosen.limits.client_deadline)));
  }
  return passed(fmt::format("{}; profile {}; a call takes at most {}",
                            has_file ? chosen.file.string() : "the defaults", chosen.profile.name,
                            readable(longest_call)));
}

check_outcome check_store(const settings& chosen) {
  const auto& folder = chosen.state_dir;
  require_local_disk(folder);
  require_own_state_folder(chosen);
  if (!fs::exists(folder / "store/data.mdb")) {
    const auto nearest = os::nearest_existing(folder);
    if (::access((nearest / ".").c_str(), W_OK) != 0)
      os::throw_errno(fmt::format("set state_dir, since {} cannot be made in {}", folder.string(),
                                  nearest.string()));
    if (fs::exists(folder / "jobs") && !fs::is_empty(folder / "jobs")) {
      throw std::runtime_error{
          fmt::format("{} has jobs but no store/data.mdb: restore it before a "
                      "server takes them for strays",
                      folder.string())};
    }
    return passed(fmt::format("none yet; the first server makes it in {}", folder.string()));
  }
  require_no_fault([&] { opened_state{chosen}.jobs.verify(); });
  const opened_state state{chosen};
  const auto jobs = state.jobs.verify();
  try {
    state.folder.require_room();
  } catch (const std::system_error& error) {
    throw std::runtime_error{
        fmt::format("cannot write in {}: {}", folder.string(), error.code().message())};
  }
  const auto free = state.folder.free_bytes();
  if (free < chosen.jobs.min_free_bytes) {
    throw std::runtime_error{fmt::format(
        "{} bytes are free, so jobs.min_free_bytes refuses new jobs: free some space", free)};
  }
  for (const auto& part : {state.folder.store(), state.folder.jobs()}) {
    if (others_may(part, fs::perms::group_all | fs::perms::others_all)) {
      return warning(
          fmt::format("others can access {}, with commands and their output: chmod 700 it", part));
    }
  }
  return passed(fmt::format("{}: {} read whole, {} MiB free", folder.string(), counted(jobs, "job"),
                            free / mib));
}

check_outcome check_runners(const settings& resolved) {
  const os::keeper_program keeper{installed_keeper()};
  std::vector<std::string> findings;
  for (const auto& [name, runner] : resolved.runners) {
    try {
      const auto folder = os::nearest_existing(runner.folder);  // The first job makes the rest.
      os::checked(::access((folder / ".").c_str(), W_OK), "cannot write to " + folder.string());
      findings.push_back(name + ' ' + runner.kind->check(runner, keeper));
    } catch (const std::runtime_error& error) {
      return {check_status::fail, fmt::format("runners.{}: {}", name, error.what())};
    }
  }
  return passed(fmt::to_string(fmt::join(findings, ". ")));
}

}  // namespace bulkhead::cli
