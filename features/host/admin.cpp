#include "features/host/admin.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "base/random_id.hpp"
#include "features/gateway/catalog/health.hpp"
#include "features/host/prometheus.hpp"
#include "tools/jobs/job_view.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view console_page =
#include "console.inc"
    ;

constexpr std::size_t listed_jobs = 50;
constexpr std::size_t listed_audit_events = 50;
constexpr std::size_t listed_command_bytes = 300;
constexpr std::size_t named_actors = 12;  // Of each kind, in a tenant.
constexpr std::uint64_t max_body_bytes = 4096;
const http::header_list challenge{{"WWW-Authenticate", R"(Bearer realm="bulkhead-admin")"}};

/// It holds no data. A browser cannot send a token when it opens a page, so the page comes with
/// the refusal too, and asks for one.
http::response page(bool is_admin) {
  const auto nonce = os::random_token(24);
  http::response response{is_admin ? 200U : 401U, is_admin ? http::header_list{} : challenge,
                          boost::replace_all_copy(std::string{console_page}, "{nonce}", nonce)};
  response.headers.insert(
      response.headers.end(),
      {{"Content-Type", "text/html; charset=utf-8"},
       {"Content-Security-Policy",
        fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; "
                    "connect-src 'self'; "
                    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
                    nonce)}});
  return response;
}

/// On the store's thread. The running jobs come first, then the newest others.
json read_store(job_store& store, bool lists_jobs) {
  json found{{"usage", json::object()}, {"jobs", json::array()}};
  for (const auto& [tenant, used] : store.usage()) {
    found["usage"][tenant] = {{"running", used.jobs.running},
                              {"queued", used.jobs.queued},
                              {"log_bytes", used.log_bytes}};
  }
  if (!lists_jobs) return found;
  std::set<std::string> seen;
  for (const auto state : {std::optional{job_state::running}, std::optional<job_state>{}}) {
    for (const auto& each : store.list({}, {state, listed_jobs}).jobs) {
      if (!seen.insert(each.id).second) continue;
      found["jobs"].push_back(job_fields(each, listed_command_bytes));
      found["jobs"].back()["tenant"] = each.tenant;
    }
  }
  return found;
}

json fields_of(const hosted_tenant& tenant, const json& used, const call_metrics& metrics) {
  const auto& group = tenant.group();
  const auto& chosen = group.place.settings;
  const auto count = [&](const char* name) { return used.is_null() ? json(0) : used.at(name); };
  json fields{
      {"calls",
       {{"running", group.calls().running},
        {"waiting", group.calls().waiting},
        {"max", chosen.limits.max_concurrent}}},
      {"jobs",
       {{"running", count("running")},
        {"queued", count("queued")},
        {"max", chosen.jobs.max_running}}},
      {"log_bytes", {{"used", count("log_bytes")}, {"max", chosen.jobs.max_total_log_bytes}}},
      {"max_calls_per_second", chosen.limits.max_calls_per_second},
      {"sessions", tenant.sessions()},
      {"restarts", group.actors.restarts.load()},
      {"calls_ended", 0},
      {"errors", json::object()},
      {"actors", json::object()}};
  if (const auto own = metrics.by_tenant.find(group.place.tenant); own != metrics.by_tenant.end()) {
    fields["calls_ended"] = own->second.calls;
    for (const auto& [kind, times] : own->second.errors)
      fields["errors"][std::string{name_of(kind)}] = times;
  }
  return fields;
}

}  // namespace

bool admin_routes::covers(std::string_view path) {
  return path == "/metrics" || path == "/console" || path.starts_with("/console/");
}

void admin_routes::answer(const exchange_ptr& exchange, bool is_admin) {
  const auto route = exchange->request.method + ' ' + std::string{exchange->request.path()};
  if (route == "GET /console" || route == "GET /console/") return exchange->respond(page(is_admin));
  if (!is_admin) {
    return exchange->respond(http::refusal(401,
                                           "Send an admin token, as Authorization: Bearer TOKEN. "
                                           "`bulkhead token create --admin` makes one.",
                                           challenge));
  }
  if (route == "GET /metrics") {
    return survey(false, [this, exchange](const json& seen) {
      exchange->respond(prometheus_page(seen, host_.metrics, server_.responses_by_status()));
    });
  }
  if (route == "GET /console/state") {
    return survey(true, [exchange](const json& seen) {
      exchange->respond(http::json_response(200, to_line(seen)));
    });
  }
  if (route == "GET /console/catalog") {
    const auto& store = host_.actors.gateway().store;
    auto seen = catalog_summary(store, host_.governance);
    seen["audit"] = list_audit(store, listed_audit_events);
    return exchange->respond(http::json_response(200, to_line(seen)));
  }
  if (route != "POST /console/job")
    return exchange->respond(http::refusal(404, "There is nothing here."));
  exchange->read_body(
      [](std::uint64_t bytes) {
        return bytes > max_body_bytes ? std::optional{http::refusal(413, "The body is too large.")}
                                      : std::nullopt;
      },
      [this, exchange] { act_on_job(exchange); });
}

void admin_routes::survey(bool lists_jobs, std::function<void(const json&)> then) {
  host_.actors.inspect([lists_jobs](job_store& store) { return read_store(store, lists_jobs); },
                       [this, alive = std::weak_ptr{alive_},
                        then = std::move(then)](const or_failure<json>& outcome) {
                         const auto* stored = std::get_if<json>(&outcome);
                         if (!alive.expired()) then(overview(stored != nullptr ? *stored : json{}));
                       });
}

json admin_routes::overview(const json& stored) const {
  const auto calls = host_.actors.calls();
  json seen{{"version", mcp::server_version},
            {"uptime_ms", elapsed_since(started_at_).count()},
            {"draining", host_.is_draining},
            {"store_answers", !stored.is_null()},
            {"calls",
             {{"running", calls.running},
              {"waiting", calls.waiting},
              {"max", host_.rules.max_concurrent}}},
            {"connections",
             {{"used", server_.connections()}, {"max", host_.rules.connections.max_connections}}},
            {"sessions", {{"used", host_.sessions}, {"max", host_.rules.max_sessions}}},
            {"restarts", host_.actors.common_actors().restarts.load()},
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
    tenants[name] =
        fields_of(*tenant, member(member(stored, "usage"), name.c_str()), host_.metrics);
  }
  for (const auto& actor : host_.actors.census()) {
    const std::string kind{policy_of(actor.kind).name};
    seen["actors"][kind] = seen["actors"].value(kind, 0) + 1;
    if (!tenants.contains(actor.tenant)) continue;
    auto& own = tenants[actor.tenant]["actors"]
                    .emplace(kind, json{{"count", 0}, {"labels", json::array()}})
                    .first.value();
    own["count"] = own["count"].get<int>() + 1;
    if (!actor.label.empty() && own["labels"].size() < named_actors)
      own["labels"].push_back(actor.label);
  }
  for (const auto& each : member(stored, "jobs")) {
    if (tenants.contains(each["tenant"])) seen["jobs"].push_back(each);
  }
  return seen;
}

void admin_routes::act_on_job(const exchange_ptr& exchange) {
  const auto asked = json::parse(exchange->request.body, nullptr, false);
  const auto& name = member(asked, "tenant");
  const auto& tool = member(asked, "tool");
  const auto tenant =
      name.is_string() ? host_.tenants.find(name.get<std::string>()) : host_.tenants.end();
  if (tenant == host_.tenants.end() || (tool != "job_output" && tool != "job_cancel")) {
    return exchange->respond(
        http::refusal(400, R"(Send "tenant", "tool" (job_output or job_cancel) and "arguments".)"));
  }
  if (host_.is_draining) return exchange->respond(http::refusal(503, "The server is stopping."));
  tenant->second->call_as_operator(exchange, tool, member(asked, "arguments"));
}

}  // namespace bulkhead
