#include "features/host/admin.hpp"

#include "config/plain_names.hpp"
#include "features/host/prometheus.hpp"
#include "tools/jobs/job_view.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t listed_jobs = 50;
constexpr std::size_t listed_command_bytes = 300;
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

}  // namespace

bool admin_routes::covers(std::string_view path) const {
  return path == "/metrics" || page_at(path) != nullptr;
}

const cli::admin_page* admin_routes::page_at(std::string_view path) const {
  for (const auto* page : hooks_of(parts_, &cli::part::page)) {
    if (path == page->path || path.starts_with(std::string{page->path} + '/')) return page;
  }
  return nullptr;
}

void admin_routes::answer(const exchange_ptr& exchange, bool is_admin) {
  const auto path = exchange->request.path();
  const bool is_get = exchange->request.method == "GET";
  const auto* page = page_at(path);
  if (page != nullptr && is_get && path.size() <= page->path.size() + 1)
    return exchange->respond(is_admin ? page->front() : challenged(page->front()));
  if (!is_admin) {
    return exchange->respond(
        challenged(http::refusal(401,
                                 "Send an admin token, as Authorization: Bearer TOKEN. "
                                 "`bulkhead token create --admin` makes one.")));
  }
  if (page != nullptr) return page->answer(exchange, *this);
  if (!is_get) return exchange->respond(http::refusal(404, "There is nothing here."));
  survey([this, exchange](const json& seen) {
    exchange->respond(prometheus_page(seen, host_.metrics, server_.responses_by_status()));
  });
}

template <class Answer, class Ask>
void admin_routes::await(Ask ask, std::function<void(const Answer*)> then) {
  const auto question = questions_.emplace(questions_.end());
  *question = ask([this, question, then = std::move(then)](const or_failure<Answer>& outcome) {
    questions_.erase(question);
    then(std::get_if<Answer>(&outcome));
  });
}

void admin_routes::survey(continuation then) {
  await<usage_by_tenant>(
      [&](auto next) { return host_.actors.measure_usage(next); },
      [this, then = std::move(then)](const auto* usage) { then(overview(usage)); });
}

/// The running jobs come first, then the newest others.
void admin_routes::describe(continuation then) {
  survey([this, then = std::move(then)](const json& seen) {
    add_jobs(seen, job_state::running,
             [this, then](const json& more) { add_jobs(more, {}, then); });
  });
}

void admin_routes::add_jobs(json seen, std::optional<job_state> state, continuation then) {
  await<job_page>(
      [&](auto next) {
        return host_.actors.list_all_jobs({state, listed_jobs}, next);
      },
      [this, seen = std::move(seen), then = std::move(then)](const job_page* found) mutable {
        if (found == nullptr) return then(seen);
        auto& jobs = seen["jobs"];
        for (const auto& each : found->jobs) {
          const auto is_it = [&](const json& listed) { return listed["job_id"] == each.id; };
          const auto owner = host_.tenants.find(name_in_tenant_id(each.tenant));
          if (owner == host_.tenants.end() || owner->second->identity().id != each.tenant ||
              !seen["tenants"].contains(owner->first) || std::ranges::any_of(jobs, is_it))
            continue;
          jobs.push_back(job_fields(each, listed_command_bytes));
          jobs.back()["tenant"] = owner->first;
        }
        then(seen);
      });
}

json admin_routes::summary() const {
  auto fields = json::object();
  for (const auto summarise : hooks_of(parts_, &cli::part::summary))
    fields.update(summarise(grants_, host_.top_level));
  return fields;
}

json admin_routes::overview(const usage_by_tenant* usage) const {
  const auto& common = host_.actors.common_gauges();
  const auto calls = common.calls();
  json seen{{"version", mcp::server_version},
            {"uptime_ms", elapsed_since(started_at_).count()},
            {"draining", host_.is_draining},
            {"store_answers", usage != nullptr},
            {"calls",
             {{"running", calls.running},
              {"waiting", calls.waiting},
              {"max", host_.rules.max_concurrent}}},
            {"connections",
             {{"used", server_.connections()}, {"max", host_.rules.connections.max_connections}}},
            {"sessions", {{"used", host_.sessions}, {"max", host_.rules.max_sessions}}},
            {"restarts", common.restarts.load()},
            {"dropped_log_lines", host_.actors.log.dropped_lines()},
            {"history",
             {{"slice_ms", call_metrics::slice_length.count()},
              {"length", call_metrics::slices_kept},
              {"slices", host_.metrics.recent()}}},
            {"actors", json::object()},
            {"tenants", json::object()},
            {"troubles", json::object()},
            {"jobs", json::array()}};
  for (const auto& [name, trouble] : host_.troubles) seen["troubles"][name] = trouble.cause;
  auto& tenants = seen["tenants"];
  for (const auto& [name, tenant] : host_.tenants) {
    const auto& id = tenant->identity().id;
    const auto used = usage != nullptr && usage->contains(id) ? usage->at(id) : tenant_usage{};
    tenants[name] = fields_of(*tenant, used, host_.metrics);
  }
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
  return seen;
}

bool admin_routes::call_as_operator(const exchange_ptr& exchange, const std::string& tenant,
                                    const std::string& tool, json arguments) {
  const auto found = host_.tenants.find(tenant);
  if (found == host_.tenants.end()) return false;
  if (host_.is_draining) {
    exchange->respond(http::refusal(503, "The server is stopping."));
  } else {
    found->second->call_as_operator(exchange, tool, std::move(arguments));
  }
  return true;
}

}  // namespace bulkhead
