#include "features/gateway/adding/install_sandbox.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <boost/algorithm/string/trim.hpp>

#include "app/startup.hpp"
#include "base/random_id.hpp"
#include "base/utf8.hpp"
#include "config/environment.hpp"
#include "config/folders.hpp"
#include "governance/redaction.hpp"
#include "sandbox/network/host_pattern.hpp"
#include "sandbox/scratch.hpp"

namespace bulkhead::cli {
namespace {

constexpr milliseconds install_patience = std::chrono::minutes{20};
constexpr std::size_t shown_output_bytes = 1500;

// In the scratch space, since a root would refuse a package its .vscode or its git hooks.
constexpr const char* prelude =
    R"(set -eo pipefail; umask 022; mkdir -p "${TMPDIR:-/tmp}/package"; cd "$_"; )";

std::string trouble_in(const os::attached_report& report) {
  const auto& exit = *report.exit;
  const auto& stream = report.err.total_bytes > 0 ? report.err : report.out;
  auto said = exit.ending == os::ending::timed_out
                  ? "It took over " + readable(install_patience) + '.'
                  : exit.error;
  said += view_ends(stream.ends(), view_style::terminal, shown_output_bytes).text;
  RE2::GlobalReplace(&said, "npm error A complete log.*", "");  // That goes with the sandbox.
  redactor{}.clean(said);
  said = printable(boost::trim_copy(said), "\n");
  std::vector<std::string> hosts;
  for (const auto& [kind, target, remedy] : exit.seen.blocked) {
    if (kind == "host") hosts.push_back(printable(target));
  }
  if (hosts.empty()) return said;
  return fmt::format(
      "{}\nThe sandbox refused {}. If the installation needs a host, name it with --install-host. "
      "If the server "
      "can do without what an npm package's scripts fetch, add --no-scripts.",
      said, fmt::join(hosts, ", "));
}

}  // namespace

install_sandbox::install_sandbox(const server_wish& wish, settings resolved,
                                 const staging_folder& staging, std::stop_token stop)
    : keeper_(installed_keeper()), log_folder_(staging / "logs"), stop_(std::move(stop)) {
  resolved.roots.clear();
  resolved.sandbox = {
      .enabled = true, .is_personal = true, .network = {.hosts = wish.install_hosts}};
  if (wish.source.from == server_source::origin::folder)
    resolved.sandbox.read_roots = {wish.source.name};
  resolve_named_folders(resolved);
  resolved.shell = {};
  auto cell = confinement_for(resolved, staging / "installer").value();
  cell.network.ssh_agent.clear();
  cell.roots = {staging / "root"};
  for (const auto& folder : {cell.roots.front(), log_folder_}) os::make_private_folders(folder);
  command_ = {.cwd = cell.roots.front(),
              .env = command_environment{resolved, environ}.with({}),
              .timeout = install_patience,
              .max_log_bytes = mib,
              .sandbox = cell};
}

void install_sandbox::allow_hosts_in(const std::string& text) {
  static const RE2 authority{R"(https?://(?:[^/\s]*@)?([^/\s'"\\]+))"};
  re2::StringPiece rest{text};
  for (std::string host; RE2::FindAndConsume(&rest, authority, &host);) {
    for (const auto& pattern : os::patterns_in({host}))
      command_.sandbox->network.hosts.push_back(pattern.text());
  }
}

std::string install_sandbox::run(const std::string& script, std::string_view what) const {
  os::attached_request request{log_folder_ + '/' + os::new_job_id(), command_, 16 * kib};
  request.launch.command = prelude + script;
  try {
    const auto report =
        std::get<os::attached_report>(os::attached_command{keeper_, request}.wait(stop_));
    if (report.exit.value().exit_code == 0) return report.out.head;
    throw failure{error_class::spawn_failed, fmt::format("{}:\n{}", what, trouble_in(report))};
  } catch (const failure&) {
    if (stop_.stop_requested())
      throw failure{error_class::client_cancelled, "It was interrupted. Nothing was changed."};
    throw;
  }
}

void install_sandbox::move_package(const std::filesystem::path& to) const {
  std::filesystem::rename(os::tmp_of(*command_.sandbox) + "/package", to);
  if (!is_directory(symlink_status(to)))
    throw failure{error_class::denied, "The installation has replaced its own folder."};
}

}  // namespace bulkhead::cli
