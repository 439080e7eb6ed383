#include "app/granting.hpp"

#include <fmt/core.h>

#include "app/options.hpp"
#include "base/path.hpp"
#include "base/user.hpp"
#include "governance/host_grants.hpp"

namespace bulkhead::cli {

namespace fs = std::filesystem;

std::string real_form(const std::string& written) {
  if (written.empty()) throw usage_error{"a path is empty"};
  return os::normal_path("/",
                         fs::weakly_canonical(fs::absolute(os::expand_home(written))).native());
}

void require_grantable(const grant& wanted, const std::string& workspace, const settings& chosen) {
  const auto refuse = [&](std::string_view cause) {
    throw usage_error{fmt::format("{} {}", in_quotes(wanted.path), cause)};
  };
  const auto holds_it = [&](const fs::path& kept) {
    return os::is_within(wanted.path, kept.native());
  };
  if (wanted.path == "/")
    refuse("is the whole machine. For that, start the server with --no-sandbox");
  if (std::ranges::any_of(chosen.private_paths, holds_it)) refuse("belongs to Bulkhead itself");
  if (os::is_within(wanted.path, "/dev"))
    refuse("is among the devices. Add it to `devices` under [sandbox]");
  // Inside a root, a grant lifts the guard from a name that need not exist yet.
  if (!fs::exists(wanted.path) && !(wanted.writes && os::is_within(wanted.path, workspace)))
    refuse("does not exist");
}

std::vector<host_entry> host_entries(const std::string& workspace, const state_folder& state,
                                     const settings& chosen) {
  std::vector<host_entry> all;
  for (const auto& owner : {workspace, std::string{}}) {
    const auto answers = os::host_list::in_file(host_list_path(state, owner));
    for (const auto& each : answers.allowed) all.push_back({owner, each, "connect"});
    for (const auto& each : answers.refused) all.push_back({owner, each, "refused"});
  }
  for (const auto& each : network_access_for(chosen.sandbox.network, true).hosts)
    all.push_back({"", each, "connect", true});
  return all;
}

}  // namespace bulkhead::cli
