#include "features/host/host.hpp"

#include "config/plain_names.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view metadata_path = "/.well-known/oauth-protected-resource";
constexpr milliseconds last_replies_patience{1000};

/// From /t/TENANT/mcp
std::optional<std::string_view> tenant_in(std::string_view path) {
  constexpr std::string_view before = "/t/";
  constexpr std::string_view after = "/mcp";
  if (path.ends_with('/')) path.remove_suffix(1);
  if (!path.starts_with(before)) return std::nullopt;
  path.remove_prefix(before.size());
  if (!path.ends_with(after)) return std::nullopt;
  path.remove_suffix(after.size());
  return is_tenant_name(path) ? std::optional{path} : std::nullopt;
}

}  // namespace

host::host(runtime& actors, const state_folder& state, const os::keeper_program& keeper,
           const registry& grants, cli::part_list parts, const settings& resolved,
           const tenant_troubles& troubles)
    : commons_{actors, state, keeper},
      health_(actors),
      authenticator_(actors, grants),
      server_(std::in_place, actors.loop, tables_of(resolved).host->listen,
              tables_of(resolved).host->connections,
              [this](const exchange_ptr& exchange) { handle(exchange); }),
      admin_(commons_, *server_, parts, grants) {
  reconfigure(resolved, troubles);
}

host::~host() {
  server_.reset();
  for (const auto& [name, tenant] : commons_.tenants) retired_.push_back(tenant);
  for (const auto& each : retired_) {
    if (const auto tenant = each.lock()) tenant->abandon();
  }
}

void host::reconfigure(const settings& resolved, const tenant_troubles& troubles) {
  const auto& rules = commons_.rules = tables_of(resolved).host.value();
  commons_.top_level = resolved;
  commons_.top_level.parts.edit<host_tables>() = {};
  server_->set_limits(rules.connections);
  commons_.actors.share_slots(rules.max_concurrent);
  authenticator_.configure(rules.public_url.value_or(http::url{.authority = address()}).origin(),
                           rules.oauth);

  std::set<std::string_view> names;
  commons_.troubles = troubles;
  suspended_.clear();
  for (const auto& each : tenants_of(resolved)) {
    if (const auto trouble = troubles.find(each.tenant.name);
        trouble != troubles.end() && !trouble->second.is_resolved) {
      suspended_.emplace(each.tenant.name, each.tenant);
      continue;
    }
    names.insert(each.tenant.name);
    if (const auto known = commons_.tenants.find(each.tenant.name);
        known != commons_.tenants.end()) {
      known->second->reconfigure(each);
    } else {
      commons_.tenants.emplace(each.tenant.name, std::make_shared<hosted_tenant>(commons_, each));
    }
  }
  std::erase_if(retired_, [](const auto& each) { return each.expired(); });
  std::erase_if(commons_.tenants, [&](const auto& each) {
    if (names.contains(each.first)) return false;
    each.second->retire();
    retired_.push_back(each.second);
    return true;
  });
}

void host::handle(const exchange_ptr& exchange) try {
  if (!health_.answer(exchange) && passes_origin_checks(*exchange, commons_.rules)) route(exchange);
} catch (const std::exception& error) {
  commons_.actors.log.write("registry_failed", {{"cause", error.what()}});
  exchange->respond(http::refusal(503, "Tokens cannot be checked. The event log has the cause.",
                                  {{"Retry-After", "5"}}));
}

void host::route(const exchange_ptr& exchange) {
  const auto path = exchange->request.path();
  if (const auto name = tenant_in(path)) return serve_tenant(exchange, *name);
  if (admin_.covers(path))
    return admin_.answer(exchange, authenticator_.is_admin(exchange->request));
  if (path.starts_with(metadata_path) && exchange->request.method == "GET") {
    const auto rest = path.substr(metadata_path.size());
    const auto name = tenant_in(rest);
    if (const auto metadata =
            name || rest.empty() ? authenticator_.resource_metadata(name) : std::nullopt) {
      return exchange->respond(http::json_response(200, to_line(*metadata)));
    }
  }
  exchange->respond(http::refusal(404, "There is nothing here. MCP is at /t/TENANT/mcp."));
}

void host::serve_tenant(const exchange_ptr& exchange, std::string_view name) {
  const auto found = commons_.tenants.find(name);
  const auto suspended = suspended_.find(name);
  const auto* identity = suspended != suspended_.end()     ? &suspended->second
                         : found != commons_.tenants.end() ? &found->second->identity()
                                                           : nullptr;
  const auto again = [this, alive = std::weak_ptr{alive_}, exchange] {
    if (!alive.expired()) handle(exchange);
  };
  if (!authenticator_.admits(*exchange, name, identity, again)) return;
  if (suspended == suspended_.end()) return found->second->serve(exchange);
  exchange->respond(
      http::refusal(503,
                    "A folder of this tenant is missing or cannot be used. It is "
                    "served again once that is repaired; the event log has the cause.",
                    {{"Retry-After", "5"}}));
}

void host::drain() {
  if (std::exchange(commons_.is_draining, true)) return stop_calls();
  health_.is_draining = true;
  for (const auto& [name, tenant] : commons_.tenants) tenant->end_streams();
  if (commons_.open_requests == 0) return commons_.actors.loop.stop();
  drain_timer_ = commons_.actors.loop.after(commons_.rules.drain, [this] { stop_calls(); });
}

void host::stop_calls() {
  for (const auto& [name, tenant] : commons_.tenants) tenant->stop_calls();
  auto& loop = commons_.actors.loop;
  drain_timer_ = loop.after(last_replies_patience, [&loop] { loop.stop(); });
}

}  // namespace bulkhead
