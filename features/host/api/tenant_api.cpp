#include "features/host/api/tenant_api.hpp"

#include <fmt/format.h>

#include "base/digest.hpp"
#include "base/path.hpp"
#include "base/random_id.hpp"
#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "config/plain_names.hpp"
#include "features/host/api/statuses.hpp"
#include "features/host/routing.hpp"
#include "features/host/settings/json_limits.hpp"
#include "sandbox/disk_gauge.hpp"
#include "sandbox/ledger.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view description =
#include "openapi.json.inc"
    ;

constexpr std::string_view tenants_path = "/v1/tenants";
constexpr const char* placed_name_header = "Bulkhead-Tenant";
constexpr std::size_t max_body_bytes = 16 * kib;
constexpr std::size_t page_size = 1000;
constexpr std::int64_t max_ttl_s = 3'155'760'000;  // A century.
/// A job on a cluster that is down can take any time to end.
constexpr milliseconds deletion_patience{10'000};

failure invalid(std::string message) {
  return {error_class::invalid_argument, std::move(message)};
}

json object_in(const std::string& body, const std::vector<std::string_view>& known) {
  const auto depth_guard = [](int depth, json::parse_event_t, json&) {
    if (depth > 2) throw invalid("The body is nested too deeply.");
    return true;
  };
  auto fields = body.empty() ? json::object() : json::parse(body, depth_guard, false);
  if (!fields.is_object()) throw invalid("The body must be a JSON object.");
  for (const auto& each : fields.items()) {
    if (std::ranges::count(known, each.key()) == 0)
      throw invalid(fmt::format("{} is not known here. There are: {}.", in_quotes(each.key()),
                                fmt::join(known, ", ")));
  }
  return fields;
}

std::optional<std::string> text_in(const json& body, const char* key) {
  const auto& value = member(body, key);
  if (!value.is_null() && !value.is_string())
    throw invalid(fmt::format("`{}` must be a string.", key));
  return value.is_null() ? std::nullopt : std::optional{value.get<std::string>()};
}

std::optional<timestamp> expiry_in(const json& body) {
  const auto& ttl = member(body, "ttl_s");
  if (ttl.is_null()) return std::nullopt;
  if (!ttl.is_number_integer() || ttl < 1 || ttl > max_ttl_s)
    throw invalid("`ttl_s` must be a whole number of seconds, from 1 to a century's.");
  return wall_clock_now() + std::chrono::seconds{ttl.get<std::int64_t>()};
}

json limits_in(const json& body) {
  const auto& limits = member(body, "limits");
  if (!limits.is_null() && !limits.is_object()) throw invalid("`limits` must be an object.");
  return limits.is_null() ? json::object() : limits;
}

json usage_of(const std::string& id, const std::optional<settings>& resolved,
              const state_folder& state) {
  const auto use = os::read_ledger(state.sandbox(id));
  json usage{{"cpu_seconds", static_cast<double>(use.cpu_time.count()) / 1000},
             {"peak_memory_bytes", use.peak_memory_bytes},
             {"calls", use.calls}};
  if (!resolved) return usage;
  const confinement cell{.folder = state.sandbox(id),
                         .roots = {resolved->roots.begin(), resolved->roots.end()},
                         .changes = change_keeping{state.changes(id)},
                         .share = machine_share{}};
  usage["disk_bytes"] = os::disk_gauge::of_share(cell)->measure();
  return usage;
}

template <class Action>
void answering_failures(http_exchange& exchange, Action action) try {
  action();
} catch (const failure& failed) {
  exchange.respond(refusal_for(failed));
}

}  // namespace

void tenant_api::answer(const exchange_ptr& exchange) {
  const auto& method = exchange->request.method;
  auto path = exchange->request.path();
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path == "/v1/openapi.json")
    return exchange->respond(method == "GET" ? http::json_response(200, std::string{description})
                                             : wrong_method("GET"));
  if (!is_admin(exchange->request)) {
    return exchange->respond(
        http::refusal(401,
                      "Send an admin token, as Authorization: Bearer TOKEN. `bulkhead token create "
                      "--admin` makes one, and through a front it is host.admin_token.",
                      {{"WWW-Authenticate", R"(Bearer realm="bulkhead-admin")"}}));
  }
  if (host_.is_draining) return exchange->respond(http::refusal(503, "The server is stopping."));
  answering_failures(*exchange, [&] {
    if (path == tenants_path) {
      if (method == "POST")
        return with_body(exchange, [this, exchange](const json& body) { make(exchange, body); });
      return method == "GET" ? list(exchange) : exchange->respond(wrong_method("GET, POST"));
    }
    const std::string name{os::name_in_folder(path)};
    if (os::folder_of(path) != tenants_path)
      throw failure{error_class::not_found,
                    "There is nothing here. /v1/openapi.json has the routes."};
    if (method == "PATCH")
      return with_body(exchange,
                       [this, exchange, name](const json& body) { change(exchange, name, body); });
    if (method == "DELETE") return remove(exchange, name);
    method == "GET" ? show(exchange, name) : exchange->respond(wrong_method("GET, PATCH, DELETE"));
  });
}

/// A front opens these routes to everyone, so it takes a decision of the operator's to let them in.
bool tenant_api::is_admin(const http::request& request) {
  const auto& shared = setup_.rules.admin_token;
  if (shared && sha256(request.headers.bearer_token()) == sha256(shared->value)) return true;
  return !request.headers.get(front_header) && guard_.is_admin(request);
}

void tenant_api::with_body(const exchange_ptr& exchange, std::function<void(const json&)> then) {
  exchange->read_body(
      [](std::uint64_t bytes) {
        return bytes > max_body_bytes
                   ? std::optional{http::refusal(413, "The body may have 16 KiB.")}
                   : std::nullopt;
      },
      [exchange, then = std::move(then)] {
        const auto& request = exchange->request;
        const auto known =
            request.method == "POST"
                ? std::vector<std::string_view>{"name", "template", "ttl_s", "limits"}
                : std::vector<std::string_view>{"ttl_s", "limits"};
        answering_failures(*exchange, [&] { then(object_in(request.body, known)); });
      });
}

void tenant_api::make(const exchange_ptr& exchange, const json& body) {
  const auto& headers = exchange->request.headers;
  const auto name = text_in(body, "name")
                        .value_or(std::string{
                            headers.get(placed_name_header).value_or("t" + os::random_token(15))});
  if (!is_tenant_name(name)) throw invalid(fmt::format("A tenant's name is {}.", tenant_name_rule));
  // nginx places a tenant by its name, and cannot read that from the body.
  if (headers.get(front_header) == "unplaced")
    return exchange->respond({204, {{"X-Accel-Redirect", "@placed"}, {placed_name_header, name}}});
  tenant_record wanted;
  wanted.template_name = text_in(body, "template").value_or(default_template);
  wanted.expires_at = expiry_in(body);
  wanted.limits.merge_patch(limits_in(body));
  roster_.make(name, wanted, [this, exchange, name](or_failure<tenant_book::grant> outcome) {
    answering_failures(*exchange, [&] {
      const auto made = value_or_throw(std::move(outcome));
      auto fields = fields_of(name);
      fields["token"] = made.token;
      exchange->added_headers.emplace_back("Location", fmt::format("{}/{}", tenants_path, name));
      exchange->respond(http::json_response(made.is_new ? 201 : 200, to_line(fields)));
    });
  });
}

void tenant_api::list(const exchange_ptr& exchange) const {
  auto names =
      host_.directory.names_after(exchange->request.query("cursor").value_or(""), page_size + 1);
  json page{{"tenants", json::array()}};
  if (names.size() > page_size) {
    names.pop_back();
    page["next_cursor"] = names.back();
  }
  for (const auto& name : names) page["tenants"].push_back(fields_of(name));
  exchange->respond(http::json_response(200, to_line(page)));
}

void tenant_api::show(const exchange_ptr& exchange, const std::string& name) {
  std::optional<settings> resolved;
  const auto id = loops_.visit_loop_of(name, [&](tenant_loop& loop) {
    const auto* who = loop.identity_of(name);
    if (who == nullptr) throw failure{error_class::not_found, "There is no such tenant."};
    if (auto* served = loop.find(name)) {
      resolved = served->settings();
      loop.housekeeping().book_calls(*served);
    }
    return who->id;
  });
  const auto survey = [fields = fields_of(name), id, resolved, &state = host_.state]() mutable {
    if (resolved) fields["limits"] = limits_of(*resolved);
    if (const auto ids =
            resolved ? os::subordinate_owner_of(resolved->roots.front()) : std::nullopt)
      fields["user_id"] = ids->user;
    fields["usage"] = usage_of(id, resolved, state);
    return http::json_response(200, to_line(fields));
  };
  loops_.after_bookings([this, survey, exchange] {
    surveyor_.run(survey, [exchange](std::future<http::response> outcome) {
      try {
        exchange->respond(outcome.get());
      } catch (const std::exception& error) {
        exchange->respond(
            http::refusal(503, fmt::format("The tenant's use cannot be read: {}.", error.what())));
      }
    });
  });
}

void tenant_api::change(const exchange_ptr& exchange, const std::string& name, const json& body) {
  std::optional<std::optional<timestamp>> expiry;
  if (body.contains("ttl_s")) expiry.emplace(expiry_in(body));
  const bool clears_limits = body.contains("limits") && body["limits"].is_null();
  roster_.change(name, clears_limits ? json{} : limits_in(body), expiry,
                 [this, exchange, name](or_failure<tenant_record> outcome) {
                   answering_failures(*exchange, [&] {
                     value_or_throw(std::move(outcome));
                     show(exchange, name);
                   });
                 });
}

void tenant_api::remove(const exchange_ptr& exchange, const std::string& name) {
  roster_.made_named(name);
  roster_.remove(name, [exchange](const or_failure<tenant_record>& outcome) {
    const auto* failed = std::get_if<failure>(&outcome);
    exchange->respond(failed != nullptr ? refusal_for(*failed) : http::response{204});
  });
  exchange->held.push_back(
      host_.actors.loop.after(deletion_patience, [waiting = std::weak_ptr{exchange}] {
        if (const auto open = waiting.lock()) open->respond({202});
      }));
}

json tenant_api::fields_of(const std::string& name) const {
  json fields{
      {"name", name}, {"url", setup_.rules.url_of(name)}, {"suspended", !roster_.is_served(name)}};
  if (const auto* record = roster_.record_of(name)) {
    fields.update(
        {{"template", *record->template_name}, {"created_at", iso8601(record->created_at)}});
    if (record->expires_at) fields["expires_at"] = iso8601(*record->expires_at);
  }
  return fields;
}

}  // namespace bulkhead
