#include "features/host/settings/host_tables.hpp"

#include <fmt/core.h>

#include "config/plain_names.hpp"
#include "config/settings_table.hpp"

namespace bulkhead {
namespace {

tenant_settings read_one_tenant(settings_table table, const std::string& name,
                                const settings& top_level, const host_settings& host,
                                const settings_flags& flags) {
  tenant_identity who{.name = name, .oauth_subjects = {name}};
  table.read({"anonymous",
              "Needs no token, so that **every user of the machine can act as it**. It is allowed "
              "only on loopback."},
             who.is_anonymous);
  table.read({"oauth_subjects", "Who may sign in as it."}, who.oauth_subjects);
  tenant_settings own{read_tenant(table, top_level, flags), who};
  if (who.is_anonymous && (host.behind_proxy || !host.listen.is_loopback()))
    table.refuse("anonymous", "is only for a loopback listener without host.behind_proxy");
  return own;
}

/// Those that the top level does not name alike.
void list_own_secrets(const tenant_settings& own, settings& chosen) {
  const auto& common = chosen.shell.secret_env;
  for (const auto& [name, each] : own.shell.secret_env) {
    if (common.contains(name) && common.at(name).reference == each.reference) continue;
    chosen.tenant_secrets.emplace(
        fmt::format("tenants.{}.shell.secret_env.{}", own.tenant.name, name), each.reference);
  }
  for (const auto& [name, each] : own.sandbox.network.credentials) {
    chosen.tenant_secrets.emplace(
        fmt::format("tenants.{}.credentials.{}.secret", own.tenant.name, name),
        each.secret.reference);
  }
}

}  // namespace

void read_host_tables(const settings_source& from, settings& chosen) {
  auto front = read_front(
      from.top.table({"front", "With this table, `install` puts one nginx before several hosts."}));
  chosen.has_tenants = from.top.has("host") || from.top.has("tenants");
  if (chosen.has_tenants || front) chosen.has_service = true;
  if (!front) return;
  chosen.private_files.push_back(front->nginx.certificate_key);
  chosen.parts.edit<host_tables>().front = std::move(front);
}

void read_tenants(const settings_source& from, settings& chosen) {
  const auto host_table = from.top.table("host");
  auto tenant_tables = from.top.table(
      {"tenants",
       "A name has up to 64 letters, digits, `-` and `_`, and does not start with `-`, `_`, `ws-` "
       "or `sb-`. A tenant may also have its own `limits`, `shell`, `jobs` and `files`. It "
       "inherits the keys that it leaves out, `shell.secret_env` included."});
  if (!chosen.has_tenants) return;
  const auto host = read_host(host_table, from.flags.listen);
  // Taken out meanwhile, so that no tenant gets a copy.
  auto own = std::exchange(chosen.parts.edit<host_tables>(), {});
  if (own.front && host.nginx)
    from.top.refuse("front", "takes the place of host.nginx: keep one of the two");
  for (const auto& name : tenant_tables.keys()) {
    if (!is_tenant_name(name))
      tenant_tables.refuse(name, fmt::format("cannot be a tenant: a name is {}", tenant_name_rule));
    own.tenants.push_back(
        read_one_tenant(tenant_tables.table(name), name, chosen, host, from.flags));
  }
  for (const auto& each : own.tenants) list_own_secrets(each, chosen);
  if (host.oauth && host.oauth->jwks_file) chosen.private_files.push_back(*host.oauth->jwks_file);
  if (host.nginx) chosen.private_files.push_back(host.nginx->certificate_key);
  own.host = host;
  chosen.parts.edit<host_tables>() = std::move(own);
}

}  // namespace bulkhead
