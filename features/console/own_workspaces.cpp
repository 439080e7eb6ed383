#include "features/console/own_workspaces.hpp"

#include "base/names.hpp"
#include "base/path.hpp"
#include "changes/history.hpp"
#include "config/folders.hpp"
#include "messages/mcp_envelope.hpp"

namespace bulkhead::console {

namespace fs = std::filesystem;

own_workspaces::own_workspaces(cli::server_base& server, cli::opened_state& opened,
                               cli::part_list parts, settings_flags flags)
    : admin_view(server.actors, opened.folder, opened.grants, parts, false),
      server_(server),
      flags_(std::move(flags)) {}

/// As its server last had them, since that may have had other flags than we do.
std::vector<std::string> own_workspaces::roots_of(const std::string& id) const {
  if (fs::exists(state.changes(id) + "/pool")) {
    if (const auto all = changes::store{{.folder = state.changes(id)}}.list(); !all.empty())
      return all.back().head.roots;
  }
  const auto newest = actors.jobs.search({{{}, 1}, id}).jobs;
  return newest.empty() ? std::vector<std::string>{}
                        : std::vector{os::path_meant(newest.front().workspace)};
}

std::vector<cli::workspace_figures> own_workspaces::workspaces(
    const std::optional<std::string>& name) const {
  if (!name || !first_roots_.contains(*name)) {
    // Read roots are among the known ones too.
    for (const auto& root : known_roots(state.root())) {
      if (const auto id = workspace_tenant(root);
          fs::exists(state.sandbox(sandbox_id(root))) || fs::exists(state.doorbell(id)))
        first_roots_[id] = root;
    }
    auto ids = os::names_in(state.changes({}));
    for (const auto& [id, used] : actors.jobs.usage()) ids.push_back(id);
    for (const auto& id : ids) {
      if (!id.starts_with("ws-") || first_roots_.contains(id)) continue;
      if (const auto roots = roots_of(id); !roots.empty()) first_roots_[id] = roots.front();
    }
  }
  std::vector<cli::workspace_figures> all;
  for (const auto& [id, root] : first_roots_) {
    if (name.value_or(id) == id)
      all.push_back({id, id, root, fs::is_directory(root) ? "" : "Its folder is gone."});
  }
  return all;
}

void own_workspaces::describe(const std::string& /*tenant*/,
                              std::function<void(const json&)> then) {
  json seen{{"version", mcp::server_version}, {"is_personal", true}};
  if (first_roots_.empty()) workspaces({});
  for (std::string_view folder = start_folder_.native(); !folder.empty();
       folder = os::folder_of(folder)) {
    if (const auto id = workspace_tenant(folder); first_roots_.contains(id))
      seen.emplace("home", id);
  }
  then(seen);
}

std::shared_ptr<const settings> own_workspaces::own_settings() const {
  auto chosen = read_without_secrets(flags_);
  chosen.roots.clear();
  chosen.sandbox.enabled = false;
  resolve_named_folders(chosen);
  return std::make_shared<settings>(std::move(chosen));
}

settings own_workspaces::settings_for(const std::string& id) const {
  auto flags = flags_;
  flags.profile = default_profile.name;
  flags.roots = roots_of(id);
  if (flags.roots.empty()) flags.roots = {first_roots_.at(id)};
  // Its jobs can still be read and cancelled.
  if (!fs::is_directory(flags.roots.front())) {
    auto rootless = *own_settings();
    rootless.roots = {"/"};
    rootless.profile = default_profile;
    rootless.changes.enabled = false;
    return rootless;
  }
  std::erase_if(flags.roots, [](const std::string& root) { return !fs::is_directory(root); });
  auto chosen = read_without_secrets(flags);
  chosen.changes.enabled = true;
  resolve_folders(chosen);
  return chosen;
}

void own_workspaces::call_as_operator(const exchange_ptr& exchange,
                                      const cli::workspace_figures& in, const std::string& tool,
                                      json arguments) {
  if (tool.starts_with("fs_") && !in.trouble.empty())
    throw failure{error_class::conflict, in.trouble};
  const auto group = actors.add_tenant({in.id, settings_for(in.id), state, server_.keeper, &grants},
                                       {.drives_jobs = false});
  const auto client =
      std::make_shared<connection>(server_.log, group, connection::options{.is_operator = true});
  const auto request = mcp::tool_call("console", mcp::era::stateless, tool, std::move(arguments));
  // It runs to its end whether or not the page waits, and the connection goes only after its own
  // callback has.
  client->handle(request, 0,
                 {[](const std::string&) {},
                  [exchange, client, &loop = actors.loop](const std::optional<std::string>& reply) {
                    exchange->respond(http::json_response(200, reply.value_or("{}")));
                    loop.post([client] {});
                  }});
}

}  // namespace bulkhead::console
