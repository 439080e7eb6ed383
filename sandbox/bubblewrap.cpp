#include "sandbox/bubblewrap.hpp"

#include <unistd.h>

#include <array>

#include "sandbox/helper.hpp"

namespace bulkhead::os {
namespace {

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

std::string remedy_for(const std::string& complaint) {
  const auto says = [&](const char* words) { return complaint.find(words) != std::string::npos; };
  if (says("Unknown option")) return "Install bubblewrap 0.8 or later.";
  if (!says("namespace") && !says("Permission denied") && !says("not permitted"))
    return "See docs/security.md.";
  for (const auto& [file, when_closed, remedy] : user_namespace_switches) {
    if (read_if_exists(file).value_or("").starts_with(when_closed)) return remedy;
  }
  return "It needs user namespaces and a /proc with nothing masked, which containers and hardened "
         "units often withhold. docs/security.md has the remedies.";
}

}  // namespace

bubblewrap::bubblewrap(const confinement& cell, const std::vector<std::string>& options,
                       const std::vector<int>& passed) {
  auto request = helper_request(cell, "bwrap", "bubblewrap");
  request.argv.insert(request.argv.end(), options.begin(), options.end());
  request.argv.insert(request.argv.end(), {"--", "/proc/self/fd/" + std::to_string(program_fd),
                                           std::string{init_argument}});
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
