#include "features/host/host.hpp"

#include "base/path.hpp"
#include "config/plain_names.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view metadata_path = "/.well-known/oauth-protected-resource";
constexpr milliseconds last_replies_patience{1000};

struct tenant_path {
  std::string_view name;
  std::string_view rest;

  bool is_mcp() const { return rest == "mcp" || rest == "mcp/"; }
};

/// From /t/NAME/REST
std::optional<tenant_path> tenant_in(std::string_view path) {
  constexpr std::string_view before = "/t/";
  if (!path.starts_with(before)) return std::nullopt;
  path.remove_prefix(before.size());
  const auto name = os::take_name(path);
  return is_tenant_name(name) ? std::optional{tenant_path{name, path}} : std::nullopt;
}

}  // namespace

host::host(runtime& actors, const state_folder& state, const os::keeper_program& keeper,
           const registry& grants, cli::part_list parts, const settings& resolved,
           const tenant_troubles& troubles)
    : commons_{actors, state, keeper, parts},
      health_(actors),
      authenticator_(actors, grants),
      server_(std::in_place, actors.loop, tables_of(resolved).host->listen,
              tables_of(resolved).host->connections,
              [this](const exchange_ptr& exchange) { handle(exchange); }),
      admin_(commons_, *server_, parts, grants),
      roster_(commons_, grants) {
  reconfigure(resolved, troubles);
}

host::~host() {
  server_.reset();
}

void host::reconfigure(const settings& resolved, const tenant_troubles& troubles) {
  roster_.require_fit(resolved);
  auto& rules = commons_.rules = tables_of(resolved).host.value();
  if (!rules.preview_domain && !rules.behind_proxy)
    rules.preview_domain = {.authority = {"localhost", address().port}};
  commons_.origin = rules.public_url.value_or(http::url{.authority = address()}).origin();
  commons_.top_level = resolved;
  commons_.top_level.parts.edit<host_tables>() = {};
  commons_.troubles = troubles;
  server_->set_limits(rules.connections);
  commons_.actors.share_slots(rules.max_concurrent);
  authenticator_.configure(commons_.origin, rules.oauth);
  roster_.reconfigure(resolved);
}

std::function<void()> host::retry_of(const exchange_ptr& exchange) {
  return [this, alive = std::weak_ptr{alive_}, exchange] {
    if (!alive.expired()) handle(exchange);
  };
}

void host::handle(const exchange_ptr& exchange) try {
  const auto again = retry_of(exchange);
  if (previews_.answer(exchange, again) || health_.answer(exchange)) return;
  if (passes_origin_checks(*exchange, commons_.rules)) route(exchange, again);
} catch (const std::exception& error) {
  commons_.actors.log.write("registry_failed", {{"cause", error.what()}});
  exchange->respond(
      http::refusal(503, "The host cannot use its state folder. The event log has the cause.",
                    {{"Retry-After", "5"}}));
}

void host::route(const exchange_ptr& exchange, const std::function<void()>& again) {
  const auto path = exchange->request.path();
  if (const auto own = tenant_in(path)) {
    const auto section = own->rest.substr(0, own->rest.find('/'));
    const auto rest = own->rest.substr(std::min(section.size() + 1, own->rest.size()));
    if (own->is_mcp() || section == "files" || section == "previews") {
      const auto tenant = admitted(exchange, own->name, again);
      if (!tenant) return;
      if (section == "files") return files_.answer(exchange, *tenant, rest);
      if (section == "previews")
        return exchange->respond(previews_.make_link(exchange->request, tenant->identity(), rest));
      return tenant->serve(exchange);
    }
  }
  if (tenant_api::covers(path)) return api_.answer(exchange);
  if (admin_.covers(path))
    return admin_.answer(exchange, authenticator_.admin_behind(exchange->request));
  if (path.starts_with(metadata_path) && exchange->request.method == "GET") {
    const auto rest = path.substr(metadata_path.size());
    const auto own = tenant_in(rest);
    const auto name = own && own->is_mcp() ? std::optional{own->name} : std::nullopt;
    if (const auto metadata =
            name || rest.empty() ? authenticator_.resource_metadata(name) : std::nullopt) {
      return exchange->respond(http::json_response(200, to_line(*metadata)));
    }
  }
  exchange->respond(http::refusal(404, "There is nothing here. MCP is at /t/TENANT/mcp."));
}

std::shared_ptr<hosted_tenant> host::admitted(const exchange_ptr& exchange, std::string_view name,
                                              const std::function<void()>& again) {
  const auto* identity = roster_.identity_of(name);
  // A tenant of the settings is behind a front only if that names it.
  if (identity != nullptr && !identity->is_made_on_demand &&
      exchange->request.headers.get(front_header))
    identity = nullptr;
  if (!authenticator_.admits(*exchange, name, identity, again)) return nullptr;
  if (const auto found = commons_.tenants.find(name); found != commons_.tenants.end())
    return found->second;
  exchange->respond(
      http::refusal(503,
                    "A folder or the template of this tenant is missing or cannot be used. It is "
                    "served again once that is repaired; the event log has the cause.",
                    {{"Retry-After", "5"}}));
  return nullptr;
}

void host::drain() {
  if (std::exchange(commons_.is_draining, true)) return stop_calls();
  health_.is_draining = true;
  for (const auto& [name, tenant] : commons_.tenants) tenant->end_endless_requests();
  if (commons_.open_requests == 0) return commons_.actors.loop.stop();
  drain_timer_ = commons_.actors.loop.after(commons_.rules.drain, [this] { stop_calls(); });
}

void host::stop_calls() {
  for (const auto& [name, tenant] : commons_.tenants) tenant->stop_calls();
  auto& loop = commons_.actors.loop;
  drain_timer_ = loop.after(last_replies_patience, [&loop] { loop.stop(); });
}

}  // namespace bulkhead
