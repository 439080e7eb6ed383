#include "features/host/host.hpp"

#include "features/host/routing.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view metadata_path = "/.well-known/oauth-protected-resource";
constexpr milliseconds last_replies_patience{1000};

}  // namespace

host::host(cli::server_base& server, const cli::opened_state& state, cli::part_list parts,
           const std::optional<os::id_range>& ids, const settings& resolved,
           const tenant_troubles& troubles)
    : commons_{server.actors, state.folder,
               state.grants,  server.keeper,
               parts,         tenant_directory{tables_of(resolved).host->loop_count()}},
      health_(server.actors),
      authenticator_(server.loop, server.log, state.grants),
      server_(server.loop, tables_of(resolved).host->listen, tables_of(resolved).host->connections,
              [this](const exchange_ptr& exchange) { handle(exchange); }),
      roster_(commons_, setup_, loops_, ids) {
  reconfigure(resolved, troubles);
}

host::~host() {
  server_.close();
}

void host::reconfigure(const settings& resolved, const tenant_troubles& troubles) {
  roster_.require_fit(resolved);
  auto& rules = setup_.rules = {tables_of(resolved).host.value()};
  if (!rules.preview_domain && !rules.behind_proxy)
    rules.preview_domain = {.authority = {"localhost", address().port}};
  rules.origin = rules.public_url.value_or(http::url{.authority = address()}).origin();
  setup_.top_level = resolved;
  setup_.top_level.parts.edit<host_tables>() = {};
  setup_.troubles = troubles;
  server_.set_limits(rules.connections);
  commons_.actors.share_slots(rules.max_concurrent);
  follow_oauth(rules.oauth);
  authenticator_.configure(rules.origin, keys_);
  loops_.visit_each([&](tenant_loop& loop) { loop.configure(rules, keys_); });
  roster_.reconfigure(resolved);
}

void host::follow_oauth(const std::optional<oauth_settings>& oauth) {
  if (oauth && keys_ && keys_->rules == *oauth) return keys_->distrust();
  keys_ = oauth ? std::make_shared<key_source>(commons_.actors.log, key_fetcher_, *oauth) : nullptr;
}

void host::handle(const exchange_ptr& exchange) try {
  if (loops_.pass_on(*exchange) || health_.answer(exchange)) return;
  if (passes_origin_checks(*exchange, setup_.rules)) route(exchange);
} catch (const std::exception& error) {
  answer_failure(*exchange, error, commons_.actors.log);
}

void host::route(const exchange_ptr& exchange) {
  const auto path = exchange->request.path();
  if (tenant_api::covers(path)) return api_.answer(exchange);
  if (admin_.covers(path))
    return admin_.answer(exchange, authenticator_.admin_behind(exchange->request));
  if (path.starts_with(metadata_path) && exchange->request.method == "GET") {
    const auto rest = path.substr(metadata_path.size());
    const auto own = tenant_path::in(rest);
    const auto name = own && own->is_mcp() ? std::optional{own->name} : std::nullopt;
    if (const auto metadata =
            name || rest.empty() ? authenticator_.resource_metadata(name) : std::nullopt) {
      return exchange->respond(http::json_response(200, to_line(*metadata)));
    }
  }
  exchange->respond(no_such_route());
}

void host::visit_tenants(void (hosted_tenant::*action)()) const {
  loops_.visit_each([&](const tenant_loop& loop) {
    for (const auto& [name, tenant] : loop.tenants()) std::invoke(action, *tenant);
  });
}

void host::drain() {
  if (commons_.is_draining.exchange(true)) return stop_calls();
  health_.is_draining = true;
  visit_tenants(&hosted_tenant::end_endless_requests);
  if (commons_.open_requests == 0) return commons_.actors.loop.stop();
  drain_timer_ = commons_.actors.loop.after(setup_.rules.drain, [this] { stop_calls(); });
}

void host::stop_calls() {
  visit_tenants(&hosted_tenant::stop_calls);
  auto& loop = commons_.actors.loop;
  drain_timer_ = loop.after(last_replies_patience, [&loop] { loop.stop(); });
}

}  // namespace bulkhead
