#include "os/sandbox/bubblewrap.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <stdexcept>

#include "os/path.hpp"
#include "os/sandbox/init.hpp"

namespace bulkhead::os {
namespace {

constexpr const char* nothing_runs = "The sandbox is on, so nothing runs without it: ";

struct kernel_switch {
  const char* file;
  char when_closed;
  const char* remedy;
};

constexpr std::array user_namespace_switches{
    kernel_switch{"/proc/sys/user/max_user_namespaces", '0',
                  "User namespaces are off: raise the sysctl user.max_user_namespaces."},
    kernel_switch{
        "/proc/sys/kernel/unprivileged_userns_clone", '0',
        "User namespaces are for root only: set the sysctl kernel.unprivileged_userns_clone to 1."},
    kernel_switch{"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", '1',
                  "AppArmor restricts user namespaces, as on Ubuntu 24.04 (the sysctl "
                  "kernel.apparmor_restrict_unprivileged_userns): give bwrap the profile in "
                  "docs/security.md."}};

/// Empty if there is no such file, or the confined could have put it there.
std::string trusted_path(const std::string& written, const confinement& cell) {
  std::array<char, PATH_MAX> real;
  if (!written.starts_with('/') || ::realpath(written.c_str(), real.data()) == nullptr) return {};
  const bool is_theirs = is_within_any(written, cell.roots) ||
                         is_within_any(real.data(), cell.roots) ||
                         is_within(real.data(), cell.folder);
  return is_theirs ? std::string{} : written;
}

std::string remedy_for(const std::string& complaint) {
  if (complaint.find("Unknown option") != std::string::npos)
    return "Install bubblewrap 0.8 or later.";
  if (complaint.find("source") != std::string::npos) {
    return "Put back the root that it names, or change the settings and restart the server.";
  }
  for (const auto& [file, when_closed, remedy] : user_namespace_switches) {
    if (read_if_exists(file).value_or("").starts_with(when_closed)) return remedy;
  }
  return "It needs user namespaces and a /proc with nothing masked, which containers and hardened "
         "units often withhold. docs/security.md has the remedies.";
}

}  // namespace

spawn_request helper(const confinement& cell, const std::string& program,
                     const std::string& package) {
  spawn_request request{.argv = {program}};
  std::string search_path;
  const char* inherited = std::getenv("PATH");
  for (std::string_view rest = inherited != nullptr ? inherited : ""; !rest.empty();) {
    const auto entry = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(entry.size() + 1, rest.size()));
    const auto folder = trusted_path(std::string{entry}, cell);
    if (folder.empty()) continue;
    search_path += (search_path.empty() ? "" : ":") + folder;
    if (const auto file = joined(folder, program);
        request.program.empty() && ::access(file.c_str(), X_OK) == 0) {
      request.program = trusted_path(file, cell);
    }
  }
  if (request.program.empty()) {
    throw std::runtime_error{
        nothing_runs + program +
        " is not in the server's PATH, outside the roots. Install it: apt install " + package};
  }
  request.env = {"PATH=" + search_path};
  return request;
}

std::string complaint_in(const descriptor& file) {
  auto text = read_at(file.get(), 0, 300);
  std::replace(text.begin(), text.end(), '\n', ' ');
  text.erase(text.find_last_not_of(". ") + 1);
  return text.empty() ? "it gave no reason" : text;
}

bubblewrap::bubblewrap(const confinement& cell, const std::vector<std::string>& options,
                       const std::vector<int>& passed) {
  auto request = helper(cell, "bwrap", "bubblewrap");
  request.argv.insert(request.argv.end(), options.begin(), options.end());
  request.argv.insert(
      request.argv.end(),
      {"--", "/proc/self/fd/" + std::to_string(keeper_program_fd), std::string{init_argument}});
  auto [ours, theirs] = make_socket_pair();
  const auto this_program = open_file("/proc/self/exe", O_PATH);
  request.descriptors = {STDIN_FILENO, complaints.get(), complaints.get(), theirs.get(),
                         this_program.get()};
  request.descriptors.insert(request.descriptors.end(), passed.begin(), passed.end());
  pid = spawn(request);
  channel = record_channel{std::move(ours)};
}

std::string bubblewrap::explain_failure() const {
  const auto complaint = complaint_in(complaints);
  return nothing_runs + ("bubblewrap failed (" + complaint + "). ") + remedy_for(complaint);
}

}  // namespace bulkhead::os
