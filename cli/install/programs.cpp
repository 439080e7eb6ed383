#include "cli/install/programs.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/times.hpp"
#include "base/child.hpp"
#include "base/search_path.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {
namespace {

namespace fs = std::filesystem;

constexpr milliseconds version_patience{10'000};
constexpr milliseconds systemctl_patience{120'000};  // systemd gives a unit 90 s to stop.

fs::path find_client() {
  for (const auto& folder : os::search_path()) {
    auto candidate = fs::path{folder} / "tunnel-client";
    if (::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return "/usr/local/bin/tunnel-client";
}

/// It prints such as "0.0.15+abc123 (git sha: abc123)".
std::string version_of(const fs::path& client) try {
  const auto [status, output] = os::run_program({client, "--version"}, version_patience);
  std::string version;
  if (status == 0 && RE2::PartialMatch(output, R"((\d+\.\d+\.\d+[-.\w]*))", &version))
    return version;
  return "unknown: --version said " + in_quotes(output);
} catch (const std::runtime_error& error) {
  return fmt::format("unknown: {}", error.what());
}

}  // namespace

tunnel_client::tunnel_client(const tunnel_settings& tunnel)
    : path(tunnel.client ? tunnel.client->lexically_normal() : find_client()),
      is_present(fs::exists(path)) {
  if (!is_present) {
    problem = fmt::format("there is no {}: put tunnel-client {} there, or set tunnel.client",
                          path.string(), tunnel.client_version);
  } else if (const auto version = version_of(path); version != tunnel.client_version) {
    problem = fmt::format(
        "tunnel-client is pinned to {} (tunnel.client_version), and the version of {} is {}",
        tunnel.client_version, path.string(), version);
  }
}

systemd_unit::condition systemd_unit::inspect(const std::vector<fs::path>& inputs) const {
  const auto shown =
      run({"show", name_,
           "--property=UnitFileState,ActiveState,NeedDaemonReload,ExecMainStartTimestamp"});
  const auto property = [&](const std::string& name) {
    std::string value;
    RE2::PartialMatch(shown, "(?m)^" + name + "=(.*)", &value);
    return value;
  };
  condition found;
  if (property("UnitFileState") != "enabled") found.problem = name_ + " is not enabled";
  if (const auto state = property("ActiveState"); state != "active") {
    found.problem = fmt::format("{} is {}", name_, state);
    return found;
  }
  if (property("NeedDaemonReload") == "yes") found.outdated = name_;
  const auto start = property("ExecMainStartTimestamp");  // Such as "Sat 2026-01-31 09:15:00 UTC".
  const auto started = parse_time(start.substr(start.find(' ') + 1));
  for (const auto& file : inputs) {
    // A file that is moved into place or unpacked keeps its mtime, but not its ctime.
    struct stat status {};
    if (::stat(file.c_str(), &status) == 0 &&
        timestamp{std::chrono::seconds{status.st_ctime}} > started)
      found.outdated = file;
  }
  return found;
}

void systemd_unit::bring_up(bool restarts) const {
  run({"daemon-reload"});
  run({"enable", name_});
  run({restarts ? "restart" : "start", name_});
}

void systemd_unit::reload() const {
  run({"try-reload-or-restart", name_});
}

void systemd_unit::take_down() const {
  run({"disable", "--now", name_});
}

std::string systemd_unit::run(std::vector<std::string> words) const {
  if (scope_ == service_scope::user) words.insert(words.begin(), "--user");
  const auto typed = fmt::format("systemctl {}", fmt::join(words, " "));
  words.insert(words.begin(), {"env", "TZ=UTC", "systemctl"});
  auto [status, output] = os::run_program(words, systemctl_patience);
  if (status != 0) throw std::runtime_error{fmt::format("`{}` failed: {}", typed, output)};
  return output;
}

}  // namespace bulkhead::cli
