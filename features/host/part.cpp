#include "features/host/part.hpp"

#include <algorithm>

#include "features/host/commands/commands.hpp"
#include "features/host/settings/service_files.hpp"
#include "features/host/settings/tenancy.hpp"

namespace bulkhead::cli {
namespace {

// clang-format off
constexpr auto causes = std::to_array<known_cause>({
    {"reload_failed", "host", false, "The settings were bad at a SIGHUP, so the old ones stayed.",
     "See the `cause` of the reload_failed events in the log."},
    {"jwks_failed", "host", false, "The identity provider's keys could not be loaded.",
     "See the oauth check above."},
    {"auth_refused", "host", false, "A request had no valid token for its tenant.",
     "See the `cause` of the auth_refused events in the log. OAuth clients always begin with no_token."},
});
// clang-format on

void require_tenants_apart(settings& chosen) {
  if (chosen.has_tenants) resolve_tenants(chosen);
}

bool takes_token(const settings& chosen, const std::optional<std::string>& tenant) {
  return std::ranges::any_of(tenants_of(chosen), [&](const tenant_settings& each) {
    return !tenant || each.tenant.name == tenant;
  });
}

}  // namespace

constexpr part host_part{.reads = {.read = read_host_tables, .finish = read_tenants},
                         .add_commands = add_host,
                         .doctor_settings = require_tenants_apart,
                         .doctor = check_host,
                         .causes = causes,
                         .smoke = smoke_host,
                         .install = add_host_files,
                         .takes_token = takes_token};

}  // namespace bulkhead::cli
