#include "features/gateway/part.hpp"

#include "app/server.hpp"
#include "base/path.hpp"
#include "config/settings_table.hpp"
#include "features/gateway/catalog/folders.hpp"
#include "features/gateway/catalog/health.hpp"
#include "features/gateway/commands/commands.hpp"
#include "features/gateway/provider.hpp"
#include "features/gateway/upstream/upstream.hpp"

namespace bulkhead::cli {
namespace {

constexpr std::array actions{approve_mcp_catalog, enable_mcp_execution};

constexpr std::array causes{known_cause{
    "upstream_failed", "upstream", false,
    "An outside server failed, timed out or answered with an error.",
    "See `bulkhead mcp list`, and the `cause` of the upstream_fail events in the log."}};

void read_own_settings(const settings_source& from, settings& chosen) {
  auto& own = chosen.parts.edit<gateway_settings>();
  from.governance.read({"mcp_governance_enabled",
                        "If it is false, the catalog can only be read, and nothing in it runs."},
                       own.mcp_governance_enabled);
  from.governance.read(
      {execution_switch, "Lets approved outside servers run. `mcp add` offers to set it."},
      own.external_mcp_execution_enabled);
  auto table = from.top.table({"gateway", "This is about [outside servers](../gateway.md)."});
  table.read({"tool_search_above",
              "With more outside tools than this, clients are given `mcp_search` and `mcp_call` in "
              "their place. 0 means never."},
             own.tool_search_above, 0, 1'000'000);
  table.refuse_unknown_keys();
}

void add_manifest(const command& mcp) {
  auto& given = mcp.new_options<manifest_options>();
  mcp.add("manifest", "Ask a server for its lists, and print its manifest", given, mcp_manifest)
      .with_json()
      .argument("dir", &given.folder, "The package's folder")
      .argument("command", &given.command, "After --: a file of the package, and its arguments")
      .flag("--run", &given.run, "Run it, in the sandbox and offline")
      .option("--url", "URL", &given.url, "Ask a server on Streamable HTTP instead")
      .option("--name", "NAME", &given.name, "Its tools will be NAME__TOOL")
      .flag("--inline-refs", &given.inline_refs, "Expand the schemas' local $refs")
      .option("--secret", "SECRET", &given.secrets,
              "NAME=file:PATH or NAME=env:VARIABLE; repeatable")
      .option("--read-root", "DIR", &given.read_roots,
              "Let it read this, a toolchain say; repeatable");
}

void add_commands(const command& top) {
  const auto mcp = top.group("mcp", "Add, update and govern outside MCP servers");
  add_server_commands(mcp);
  add_import_command(mcp);
  add_login_command(mcp);
  add_manifest(mcp);
  auto& given = top.new_options<revision_options>();
  const auto on_revision = [&](const char* name, const char* description, auto run) {
    return mcp.add(name, description, given, run)
        .with_json()
        .argument("revision", &given.id, "Its id, or a server's name")
        .required();
  };
  const auto with_approval = [&](const command& added) {
    return added.option("--approval-id", "ID", &given.approval_id,
                        "Without it, prints how to get one");
  };
  mcp.add("discover", "Record a manifest as a new revision; runs nothing", given, mcp_discover)
      .with_json()
      .argument("manifest", &given.file, "The JSON file")
      .required()
      .with_reason();
  mcp.add("list", "List the revisions", given, mcp_list).with_json();
  on_revision("show", "Show all of a revision", mcp_show);
  on_revision("diff", "Compare a revision with another, or with what its server listed", mcp_diff)
      .argument("new", &given.other_id, "The other revision");
  on_revision("validate", "Hash the package again, and check the schemas", mcp_validate)
      .flag("--withhold-invalid", &given.withhold_invalid,
            "Go on without the tools that are not valid")
      .with_reason();
  with_approval(on_revision("approve", "Approve a revision's definition", mcp_approve))
      .with_reason();
  on_revision("transition", "Move a revision forward", mcp_transition)
      .option("--state", "STATE", &given.state, "enable, degrade, disable or block")
      .required()
      .with_reason()
      .required();
  with_approval(on_revision("policy", "Say what a revision may do, and for whom", mcp_policy))
      .argument("file", &given.file, "The TOML file")
      .required()
      .with_reason();
}

void attach(server_base& server, const settings& /*chosen*/, opened_state& state) {
  attach_gateway(server.actors, state.grants);
}

std::vector<std::string> folders_of_tenant(const state_folder& state,
                                           const std::string& tenant_id) {
  auto paths = os::names_in(upstream_sandboxes_in(state));
  for (auto& each : paths) each = upstream_sandbox_in(state, each, tenant_id);
  for (const auto& name : os::names_in(servers_in(state)))
    paths.push_back(server_folder{state, name}.data_of(tenant_id));
  return paths;
}

json summary_of_catalog(const registry& store, const settings& chosen) {
  return catalog_summary(store, gateway_of(chosen));
}

}  // namespace

constexpr part gateway_part{.reads = {.read = read_own_settings},
                            .add_commands = add_commands,
                            .attach = attach,
                            .actor_kind = upstream_kind.data(),
                            .doctor = check_governance,
                            .causes = causes,
                            .actions = actions,
                            .on_revoke = withdraw_approved,
                            .tenant_paths = folders_of_tenant,
                            .summary = summary_of_catalog};

}  // namespace bulkhead::cli
