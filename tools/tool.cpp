#include "tools/tool.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/subordinate_ids.hpp"
#include "changes/undo/rollback.hpp"
#include "config/folders.hpp"
#include "config/plain_names.hpp"
#include "config/share.hpp"
#include "governance/host_grants.hpp"
#include "sandbox/ledger.hpp"
#include "sandbox/scratch.hpp"

namespace bulkhead {
namespace {

std::vector<std::string> folders_among(const std::vector<std::filesystem::path>& paths) {
  std::vector<std::string> folders;
  for (const auto& path : paths) {
    if (is_directory(path)) folders.push_back(path);
  }
  return folders;
}

/// A tenant's jobs follow that list, so they lose a host when the operator takes it away.
void publish_hosts(network_access& network, const std::string& path) try {
  if (os::host_list::in_file(path).allowed != network.hosts)
    os::host_list{network.hosts}.save(path);
  network.hosts.clear();
  network.lists = {path};
} catch (const std::system_error&) {
  // A full disk must not stop the start. Its commands get the hosts as they are now.
}

std::optional<change_keeping> keeping_for(const std::string& tenant, const settings& resolved,
                                          const state_folder& state) {
  if (!resolved.changes.enabled || !resolved.profile.writes_files) return std::nullopt;
  change_keeping keeping{.folder = state.changes(tenant),
                         .roots = {resolved.roots.begin(), resolved.roots.end()},
                         .heavy_folders = resolved.files.heavy_folders,
                         .limits = resolved.changes.limits};
  if (resolved.is_tenant)  // Or deleting files would not get it below its share.
    keeping.limits.max_bytes =
        std::min(keeping.limits.max_bytes, share_of(resolved).disk_bytes / 4);
  for (const auto& path : resolved.private_paths) {
    if (os::is_within_any(path.native(), keeping.roots)) keeping.left_out.push_back(path);
  }
  return keeping;
}

/// A restore or a `chown` may have parted the tenant's other files from its root. Only then does
/// this take any time.
void match_owners_to_root(const confinement& cell, const state_folder& state,
                          const std::string& tenant) {
  os::make_private_folders(state.changes({}));  // It must not be any tenant's.
  std::vector own{state.changes(tenant), os::tmp_of(cell), os::home_of(cell)};
  if (!cell.ids) {  // Its keepers have no power.
    for (const auto& name : os::names_in(cell.folder)) own.push_back(os::joined(cell.folder, name));
  }
  for (const auto& path : own) os::give_tree_to(cell.ids.value_or(os::process_ids()), path);
}

std::shared_ptr<const workspace_sandbox> sandbox_for(const std::string& tenant,
                                                     const settings& resolved,
                                                     const state_folder& state,
                                                     const os::keeper_program& keeper,
                                                     const registry* grants,
                                                     const std::optional<change_keeping>& changes) {
  if (!resolved.sandbox.enabled) return nullptr;
  const bool is_personal = resolved.sandbox.is_personal;
  if (is_personal) remember_roots(resolved);
  const auto folder = state.sandbox(is_personal ? sandbox_id(resolved.roots.front()) : tenant);
  auto cell = confinement_for(resolved, folder).value();
  cell.changes = changes;
  if (is_personal)
    cell.network.lists = {host_list_path(state, cell.roots.front()), host_list_path(state, {})};
  if (resolved.is_tenant) {
    if (os::has_power_over_ids()) match_owners_to_root(cell, state, tenant);
    publish_hosts(cell.network, state.host_list(tenant));
    cell.share = share_of(resolved);
    os::publish_share(cell);
    cell.preview_url = resolved.sandbox.preview_url;
  }
  return std::make_shared<workspace_sandbox>(std::move(cell), keeper,
                                             is_personal ? grants : nullptr);
}

}  // namespace

workspace::workspace(std::string tenant, const bulkhead::settings& resolved,
                     const state_folder& state, const os::keeper_program& keeper,
                     const registry* grants)
    : tenant(std::move(tenant)),
      name(name_in_tenant_id(this->tenant)),
      settings(resolved),
      ids(os::subordinate_owner_of(resolved.roots.front())),
      environment(resolved, environ),
      changes(keeping_for(this->tenant, resolved, state)),
      sandbox(sandbox_for(this->tenant, resolved, state, keeper, grants, changes)),
      roots({resolved.roots.begin(), resolved.roots.end()},
            folders_among(resolved.sandbox.read_roots),
            {resolved.private_paths.begin(), resolved.private_paths.end()}, sandbox,
            resolved.profile.runs_commands),
      state(state),
      keeper(keeper) {
  const os::acting_as owner{ids};
  if (changes) changes::recover(*changes);
}

json definition_of(const tool& described) {
  // Nothing is required, because a failed call has only `error` and what it got before failing.
  auto properties = described.result_fields.properties();
  properties["error"] = schema::object(
      schema::fields({{"class", "string"}, {"message", "string"}, {"retry_after_ms", "integer"}}));
  if (described.may_ask)
    properties["error"]["properties"].update(schema::fields({{"request_id", "string"}}));
  properties["notes"] = schema::list_of({{"type", "string"}});
  json definition{{"name", described.name},
                  {"title", described.title},
                  {"description", described.description},
                  {"inputSchema", input_schema(described.parameters)},
                  {"annotations",
                   {{"readOnlyHint", described.hints.read_only},
                    {"destructiveHint", described.hints.destructive},
                    {"idempotentHint", described.hints.idempotent},
                    {"openWorldHint", described.hints.open_world}}}};
  // An `outputSchema` promises `structuredContent` in every result, and one with an image has none.
  (described.gives_images ? definition["_meta"]["bulkhead/outputSchema"]
                          : definition["outputSchema"]) = schema::object(std::move(properties));
  return definition;
}

json schema::fields(std::initializer_list<std::pair<const char*, const char*>> names_and_types) {
  auto properties = json::object();
  for (const auto& [name, type] : names_and_types) properties[name]["type"] = type;
  return properties;
}

json schema::object(json properties) {
  return {{"type", "object"}, {"properties", std::move(properties)}};
}

json schema::list_of(json item) {
  return {{"type", "array"}, {"items", std::move(item)}};
}

std::optional<milliseconds> bounded_time(const arguments& given, const char* name,
                                         const workspace& place, std::string_view remedy) {
  const std::optional<milliseconds> time{given.integer(name)};
  const auto ceiling = place.settings.shell.max_timeout;
  if (time > ceiling) {
    throw failure{error_class::timeout_over_limit,
                  fmt::format("`{}` is above the limit of {}, so nothing was done. {}", name,
                              ceiling.count(), remedy)};
  }
  return time;
}

}  // namespace bulkhead
