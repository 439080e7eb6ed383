#include "features/host/admin.hpp"

#include <boost/range/iterator_range.hpp>

#include "features/host/prometheus.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t named_actors = 12;  // Of each kind, in a tenant.

http::response challenged(http::response response) {
  response.status = 401;
  response.headers.emplace_back("WWW-Authenticate", R"(Bearer realm="bulkhead-admin")");
  return response;
}

json fields_of(const hosted_tenant& tenant, const tenant_usage& used, const call_metrics& metrics) {
  static const gauges asleep;
  const auto& shown = tenant.group() != nullptr ? tenant.group()->context->gauges : asleep;
  const auto& chosen = tenant.settings();
  const auto calls = shown.calls();
  json fields{{"calls",
               {{"running", calls.running},
                {"waiting", calls.waiting},
                {"max", chosen.limits.max_concurrent}}},
              {"jobs",
               {{"running", used.jobs.running},
                {"queued", used.jobs.queued},
                {"max", chosen.jobs.max_running}}},
              {"log_bytes", {{"used", used.log_bytes}, {"max", chosen.jobs.max_total_log_bytes}}},
              {"max_calls_per_second", chosen.limits.max_calls_per_second},
              {"sessions", tenant.sessions()},
              {"restarts", shown.restarts.load()},
              {"calls_ended", 0},
              {"errors", json::object()},
              {"actors", json::object()}};
  if (const auto own = metrics.by_tenant.find(tenant.identity().name);
      own != metrics.by_tenant.end()) {
    fields["calls_ended"] = own->second.calls;
    for (const auto& [kind, times] : own->second.errors)
      fields["errors"][std::string{name_of(kind)}] = times;
  }
  return fields;
}

cli::workspace_figures figures_of(const hosted_tenant& tenant, const call_metrics& metrics) {
  const auto& chosen = tenant.settings();
  cli::workspace_figures figures{.name = tenant.identity().name,
                                 .id = tenant.identity().id,
                                 .root = chosen.roots.front(),
                                 .max_calls = chosen.limits.max_concurrent,
                                 .max_jobs = chosen.jobs.max_running,
                                 .sessions = tenant.sessions()};
  if (const auto* group = tenant.group()) figures.calls = group->context->gauges.calls();
  if (const auto own = metrics.by_tenant.find(figures.name); own != metrics.by_tenant.end()) {
    figures.calls_ended = own->second.calls;
    figures.errors = own->second.errors;
  }
  return figures;
}

}  // namespace

admin_routes::admin_routes(host_commons& host, const host_setup& setup, const tenant_loops& loops,
                           const http_server& server)
    : admin_view(host.actors, host.state, host.grants, host.parts, true),
      host_(host),
      setup_(setup),
      loops_(loops),
      server_(server) {
  for (const auto* page : hooks_of(parts, &cli::part::page)) sites_[page->path] = page->open(*this);
}

admin_routes::site_map::const_iterator admin_routes::site_at(std::string_view path) const {
  return sites_.find(path.substr(0, path.find('/', 1)));
}

void admin_routes::answer(const exchange_ptr& exchange, const std::optional<std::string>& admin) {
  const auto path = exchange->request.path();
  const bool is_get = exchange->request.method == "GET";
  const auto found = site_at(path);
  auto* site = found == sites_.end() ? nullptr : found->second.get();
  if (site != nullptr && is_get && path.size() <= found->first.size() + 1)
    return exchange->respond(admin ? site->front() : challenged(site->front()));
  if (site != nullptr && site->answer_anyone(exchange)) return;
  if (!admin) {
    return exchange->respond(
        challenged(http::refusal(401,
                                 "Send an admin token, as Authorization: Bearer TOKEN. "
                                 "`bulkhead token create --admin` makes one.")));
  }
  if (site != nullptr) return site->answer(exchange, *admin);
  is_get ? answer_with_metrics(exchange)
         : exchange->respond(http::refusal(404, "There is nothing here."));
}

template <class Answer, class Ask>
void admin_routes::await(Ask ask, std::function<void(const Answer*)> then) {
  const auto question = questions_.emplace(questions_.end());
  *question = ask([this, question, then = std::move(then)](const or_failure<Answer>& outcome) {
    questions_.erase(question);
    then(std::get_if<Answer>(&outcome));
  });
}

void admin_routes::answer_with_metrics(const exchange_ptr& exchange) {
  await<usage_by_tenant>(
      [&](auto next) { return actors.measure_usage(next); },
      [this, exchange](const auto* usage) {
        auto tenants = json::object();
        auto calls = times_of_all();
        loops_.visit_each([&](tenant_loop& loop) {
          for (const auto& [name, tenant] : loop.tenants()) {
            const auto& id = tenant->identity().id;
            tenants[name] = fields_of(
                *tenant, usage != nullptr && usage->contains(id) ? usage->at(id) : tenant_usage{},
                loop.metrics());
          }
          calls.add_tallies_of(loop.metrics());
        });
        exchange->respond(prometheus_page(overview(std::move(tenants), calls, usage != nullptr),
                                          calls, server_.responses_by_status()));
      });
}

void admin_routes::describe(const std::string& tenant, std::function<void(const json&)> then) {
  await<store_report>(
      [&](auto next) { return actors.check_store(next); },
      [this, tenant, then = std::move(then)](const store_report* store) {
        auto tenants = json::object();
        loops_.visit_loop_of(tenant, [&](tenant_loop& loop) {
          const auto* found = loop.find(tenant);
          if (found == nullptr) return;
          tenants[tenant] = fields_of(*found, {}, loop.metrics());
          for (const char* unmeasured : {"jobs", "log_bytes"}) tenants[tenant].erase(unmeasured);
        });
        then(overview(std::move(tenants), times_of_all(), store != nullptr && store->healthy));
      });
}

std::vector<cli::workspace_figures> admin_routes::workspaces(
    const std::optional<std::string>& name) const {
  std::vector<cli::workspace_figures> all;
  const auto range_in = [&](const auto& by_name) {
    return name ? boost::make_iterator_range(by_name.equal_range(*name))
                : boost::make_iterator_range(by_name);
  };
  loops_.visit_each([&](tenant_loop& loop) {
    for (const auto& [each, tenant] : range_in(loop.tenants()))
      all.push_back(figures_of(*tenant, loop.metrics()));
  });
  std::ranges::sort(all, {}, &cli::workspace_figures::name);
  for (const auto& [each, trouble] : range_in(setup_.troubles)) {
    auto figures = std::ranges::lower_bound(all, each, {}, &cli::workspace_figures::name);
    if (figures == all.end() || figures->name != each)
      figures = all.insert(figures, {.name = each});
    figures->trouble = trouble.cause;
  }
  return all;
}

call_metrics admin_routes::times_of_all() const {
  call_metrics all;
  loops_.visit_each([&](tenant_loop& loop) { all.add_times_of(loop.metrics()); });
  return all;
}

json admin_routes::overview(json tenants, const call_metrics& calls, bool store_answers) const {
  const auto& common = host_.actors.common_gauges();
  const auto slots = host_.actors.calls_at_shared_slots();
  std::size_t tenant_count = 0;
  loops_.visit_each([&](const tenant_loop& loop) { tenant_count += loop.tenants().size(); });
  json seen{{"version", mcp::server_version},
            {"uptime_ms", elapsed_since(started_at_).count()},
            {"draining", host_.is_draining.load()},
            {"store_answers", store_answers},
            {"tenant_count", tenant_count},
            {"calls",
             {{"running", slots.running},
              {"waiting", slots.waiting},
              {"max", setup_.rules.max_concurrent}}},
            {"connections",
             {{"used", server_.connections()}, {"max", setup_.rules.connections.max_connections}}},
            {"sessions", {{"used", host_.sessions.load()}, {"max", setup_.rules.max_sessions}}},
            {"restarts", common.restarts.load()},
            {"dropped_log_lines", host_.actors.log.dropped_lines()},
            {"history",
             {{"slice_ms", call_metrics::slice_length.count()},
              {"length", call_metrics::slices_kept},
              {"slices", calls.recent()}}},
            {"actors", json::object()},
            {"troubles", json::object()}};
  for (const auto& [name, trouble] : setup_.troubles) seen["troubles"][name] = trouble.cause;
  for (const auto& actor : host_.actors.census()) {
    const std::string kind{actor.kind};
    seen["actors"][kind] = seen["actors"].value(kind, 0) + 1;
    if (!tenants.contains(actor.tenant)) continue;
    auto& own = tenants[actor.tenant]["actors"]
                    .emplace(kind, json{{"count", 0}, {"labels", json::array()}})
                    .first.value();
    own["count"] = own["count"].get<int>() + 1;
    if (!actor.label.empty() && own["labels"].size() < named_actors)
      own["labels"].push_back(actor.label);
  }
  seen["tenants"] = std::move(tenants);
  return seen;
}

void admin_routes::call_as_operator(const exchange_ptr& exchange, const cli::workspace_figures& in,
                                    const std::string& tool, json arguments) {
  if (host_.is_draining) return exchange->respond(http::refusal(503, "The server is stopping."));
  const auto answer = [&main = actors.loop, weak = std::weak_ptr{exchange}](http::response reply) {
    main.post([weak, reply = std::move(reply)] {
      if (const auto open = weak.lock()) open->respond(reply);
    });
  };
  auto give_up = loops_.visit_loop_of(in.name, [&](const tenant_loop& loop) {
    auto* tenant = loop.find(in.name);
    return tenant != nullptr && tenant->identity().id == in.id
               ? tenant->call_as_operator(tool, std::move(arguments), answer)
               : nullptr;
  });
  if (!give_up) return exchange->respond(http::refusal(404, "That tenant is not served."));
  exchange->on_hang_up(std::move(give_up));
  host_.begin_request();
  exchange->held.emplace_back(&host_, [](host_commons* host) { host->end_request(); });
}

}  // namespace bulkhead
