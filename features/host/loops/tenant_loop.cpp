#include "features/host/loops/tenant_loop.hpp"

#include "features/host/routing.hpp"

namespace bulkhead {

tenant_loop::tenant_loop(host_commons& host, actor_loop& loop, neighbours others)
    : others_(std::move(others)),
      commons_{host, loop,
               [this](std::function<void()> then) {
                 awaiting_count_.push_back(std::move(then));
                 if (awaiting_count_.size() == 1) others_.shed_sessions();
               }},
      authenticator_(loop.events, host.actors.log, host.grants) {}

tenant_loop::~tenant_loop() {
  for (const auto& [name, tenant] : commons_.tenants) retired_.push_back(tenant);
  for (const auto& each : retired_) {
    if (const auto tenant = each.lock()) tenant->abandon();
  }
}

void tenant_loop::configure(const host_rules& rules, std::shared_ptr<key_source> keys) {
  commons_.rules = rules;
  authenticator_.configure(rules.origin, std::move(keys));
}

void tenant_loop::handle(const exchange_ptr& exchange) try {
  if (others_.pass_on(*exchange, commons_.rules)) return;
  const std::function again{[this, exchange] { handle(exchange); }};
  if (previews_.answer(exchange, again)) return;
  if (passes_origin_checks(*exchange, commons_.rules)) route(exchange, again);
} catch (const std::exception& error) {
  answer_failure(*exchange, error, commons_.host.actors.log);
}

void tenant_loop::route(const exchange_ptr& exchange, const std::function<void()>& again) {
  const auto path = tenant_path::in(exchange->request.path()).value();
  if (!path.is_mcp() && path.section != "files" && path.section != "previews")
    return exchange->respond(no_such_route());
  auto* tenant = admitted(exchange, path.name, again);
  if (tenant == nullptr) return;
  if (path.section == "files") return files_.answer(exchange, *tenant, path.rest);
  if (path.section == "previews")
    return exchange->respond(previews_.make_link(exchange->request, tenant->identity(), path.rest));
  tenant->serve(exchange);
}

hosted_tenant* tenant_loop::admitted(const exchange_ptr& exchange, std::string_view name,
                                     const std::function<void()>& again) {
  const auto* identity = identity_of(name);
  // A tenant of the settings is behind a front only if that names it.
  if (identity != nullptr && !identity->is_made_on_demand &&
      exchange->request.headers.get(front_header))
    identity = nullptr;
  if (!authenticator_.admits(*exchange, name, identity, again)) return nullptr;
  if (auto* tenant = find(name)) return tenant;
  exchange->respond(
      http::refusal(503,
                    "A folder or the template of this tenant is missing or cannot be used. It is "
                    "served again once that is repaired; the event log has the cause.",
                    {{"Retry-After", "5"}}));
  return nullptr;
}

void tenant_loop::serve(tenant_settings resolved) {
  const auto who = resolved.tenant;
  if (const auto& domain = commons_.rules.preview_domain)
    resolved.sandbox.preview_url = preview_url_pattern(*domain, who.id);
  auto* known = find(who.name);
  if (known != nullptr && known->identity().id == who.id) {
    known->reconfigure(std::move(resolved));
    return housekeeper_.announce_share(*known);
  }
  if (known != nullptr) commons_.host.actors.log.write("tenant_replaced", {{"tenant", who.name}});
  retire(who.name);
  commons_.tenants.emplace(who.name,
                           std::make_shared<hosted_tenant>(commons_, std::move(resolved)));
}

void tenant_loop::suspend(const tenant_identity& who) {
  retire(who.name);
  suspended_[who.name] = who;
}

std::weak_ptr<hosted_tenant> tenant_loop::retire(const std::string& name) {
  suspended_.erase(name);
  const auto entry = commons_.tenants.extract(name);
  if (entry.empty()) return {};
  const auto& tenant = entry.mapped();
  housekeeper_.book_calls(*tenant);
  tenant->retire();
  std::erase_if(retired_, [](const auto& each) { return each.expired(); });
  return retired_.emplace_back(tenant);
}

hosted_tenant* tenant_loop::find(std::string_view name) const {
  const auto found = commons_.tenants.find(name);
  return found != commons_.tenants.end() ? found->second.get() : nullptr;
}

const tenant_identity* tenant_loop::identity_of(std::string_view name) const {
  if (const auto* served = find(name)) return &served->identity();
  const auto found = suspended_.find(name);
  return found != suspended_.end() ? &found->second : nullptr;
}

void tenant_loop::note_sessions_shed() {
  for (const auto& then : std::exchange(awaiting_shedding_, {})) then();
}

}  // namespace bulkhead
