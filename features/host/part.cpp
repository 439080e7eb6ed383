#include "features/host/part.hpp"

#include <algorithm>

#include "features/host/commands/commands.hpp"
#include "features/host/settings/service_files.hpp"
#include "features/host/settings/tenancy.hpp"
#include "features/host/tenants/tenant_book.hpp"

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

void add_commands(const command& top) {
  add_host(top);
  add_tenant(top);
}

void require_tenants_apart(settings& chosen) {
  if (chosen.has_tenants) resolve_tenants(chosen);
}

bool takes_token(const settings& chosen, const registry& store, token_record& token) {
  if (!token.tenant) return chosen.has_tenants;
  const auto& listed = tenants_of(chosen);
  const auto own = std::ranges::find_if(
      listed, [&](const auto& each) { return each.tenant.name == token.tenant; });
  const tenant_book book{store};
  if (own != listed.end()) {
    token.tenant_id = book.id_of(*own);
    return true;
  }
  const auto last = book.last_named(*token.tenant);
  if (last) token.tenant_id = last->id;
  return last && last->is_served;
}

std::optional<std::string> id_of_tenant(const registry& store, const std::string& name) {
  const auto last = tenant_book{store}.last_named(name);
  return last ? std::optional{last->id} : std::nullopt;
}

}  // namespace

constexpr part host_part{.reads = {.read = read_host_tables, .finish = read_tenants},
                         .add_commands = add_commands,
                         .doctor_settings = require_tenants_apart,
                         .doctor = check_host,
                         .causes = causes,
                         .smoke = smoke_host,
                         .install = add_host_files,
                         .takes_token = takes_token,
                         .id_of_tenant = id_of_tenant};

}  // namespace bulkhead::cli
