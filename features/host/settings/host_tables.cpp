#include "features/host/settings/host_tables.hpp"

#include <fmt/core.h>

#include "base/path.hpp"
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
  std::vector<std::filesystem::path> roots;
  table.read({"roots",
              "Its folders, which are required. They may not overlap another tenant's, or lie in "
              "`/usr` or `/opt`."},
             roots);
  tenant_settings own{read_tenant(table, top_level, flags), who};
  if (roots.empty()) table.refuse("roots", "must name a folder");
  for (const auto& root : roots)
    own.tenant.written_roots.push_back(os::normal_path("/", root.native()));
  std::ranges::sort(own.tenant.written_roots);
  own.roots = std::move(roots);
  if (who.is_anonymous && (host.behind_proxy || !host.listen.is_loopback()))
    table.refuse("anonymous", "is only for a loopback listener without host.behind_proxy");
  return own;
}

std::map<std::string, tenant_settings> read_templates(settings_table tables,
                                                      const settings& top_level,
                                                      const settings_flags& flags) {
  std::map<std::string, tenant_settings> templates;
  auto names = tables.keys();
  if (!tables.has(default_template)) names.emplace_back(default_template);
  for (const auto& name : names) {
    if (!is_plain_name(name))
      tables.refuse(name, fmt::format("cannot be a template: a name is {}", plain_name_rule));
    // The reference says that it has a tenant's keys, and does not repeat them.
    auto table = tables.table(name).undescribed();
    tenant_identity who{.is_made_on_demand = true};
    table.read("oauth_subjects", who.oauth_subjects);
    templates[name] = {read_tenant(table, top_level, flags), who};
  }
  return templates;
}

/// Those that the top level does not name alike.
void list_own_secrets(const std::string& table, const settings& own, settings& chosen) {
  const auto& common = chosen.shell.secret_env;
  for (const auto& [name, each] : own.shell.secret_env) {
    if (common.contains(name) && common.at(name).reference == each.reference) continue;
    chosen.tenant_secrets.emplace(fmt::format("{}.shell.secret_env.{}", table, name),
                                  each.reference);
  }
  for (const auto& [name, each] : own.sandbox.network.credentials) {
    chosen.tenant_secrets.emplace(fmt::format("{}.credentials.{}.secret", table, name),
                                  each.secret.reference);
  }
}

}  // namespace

void read_host_tables(const settings_source& from, settings& chosen) {
  auto front = read_front(
      from.top.table({"front", "With this table, `install` puts one nginx before several hosts."}));
  chosen.has_tenants = from.top.has("host") || from.top.has("tenants") || from.top.has("templates");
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
       "inherits the keys that it leaves out, `shell.secret_env` included. Its `credentials` are "
       "written as in `[sandbox]`, and are not inherited. A `[templates.NAME]` "
       "table has the same keys but for `roots` and `anonymous`, for [tenants made on "
       "demand](../workspaces.md)."});
  const auto template_tables = from.top.table("templates");
  if (!chosen.has_tenants) return;
  const auto host = read_host(host_table, from.flags);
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
  own.templates = read_templates(template_tables, chosen, from.flags);
  for (const auto& each : own.tenants)
    list_own_secrets("tenants." + each.tenant.name, each, chosen);
  for (const auto& [name, each] : own.templates)
    list_own_secrets("templates." + name, each, chosen);
  if (host.admin_token)
    chosen.tenant_secrets.emplace("host.admin_token", host.admin_token->reference);
  if (host.oauth && host.oauth->jwks_file) chosen.private_files.push_back(*host.oauth->jwks_file);
  if (host.nginx) chosen.private_files.push_back(host.nginx->certificate_key);
  own.host = host;
  chosen.parts.edit<host_tables>() = std::move(own);
}

}  // namespace bulkhead
