#include "features/a2a/server.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>

#include "base/doorbell.hpp"
#include "transport/http/origin_policy.hpp"

namespace bulkhead::a2a {
namespace {

constexpr long max_streams_per_caller = 32;
constexpr long max_requests_per_caller = max_streams_per_caller + 32;
constexpr std::size_t max_body_bytes = max_task_bytes + 16 * kib;  // With its envelope.
constexpr milliseconds recheck_interval{15'000};

std::string version_in(const http::request& request) {
  if (const auto header = request.headers.get("A2A-Version")) return std::string{*header};
  std::vector<std::string> pairs;
  boost::split(pairs, request.target, [](char each) { return each == '?' || each == '&'; });
  for (const auto& pair : pairs) {
    if (boost::istarts_with(pair, "A2A-Version=")) return pair.substr(pair.find('=') + 1);
  }
  return {};
}

std::optional<http::response> guard_body(std::uint64_t bytes) {
  if (bytes <= max_body_bytes) return std::nullopt;
  return http::refusal(413, fmt::format("A task holds at most {} bytes.", max_task_bytes));
}

}  // namespace

server::server(os::event_loop& loop, os::event_log& log, const registry& grants,
               const a2a_settings& limits, const http::authority& address)
    : loop_(loop),
      log_(log),
      tokens_(grants),
      tasks_(grants, limits),
      watcher_(loop),
      http_(loop, address, {.max_connections = 512},
            [this](const exchange_ptr& exchange) { route(exchange); }) {
  grants.read();  // It makes the doorbell.
  doorbell_ = os::listen_to_doorbell(loop, watcher_, grants.doorbell(), [this] {
    for (const auto& open : streams_) check(open);
  });
}

server::~server() {
  while (!streams_.empty()) end(std::shared_ptr{streams_.front()}, {});
}

void server::route(const exchange_ptr& exchange) {
  if (!exchange->is_from_loopback)
    return exchange->respond(http::refusal(403, "Only loopback peers are served."));
  if (!passes_origin_checks(*exchange, {})) return;
  const auto& request = exchange->request;
  const bool is_card = request.path() == "/.well-known/agent-card.json";
  if (!is_card && request.path() != "/a2a")
    return exchange->respond(
        http::refusal(404, "There are only /a2a and /.well-known/agent-card.json."));
  if (const char* wanted = is_card ? "GET" : "POST"; request.method != wanted)
    return exchange->respond(
        http::refusal(405, fmt::format("Use {}.", wanted), {{"Allow", wanted}}));
  if (!is_card) return admit(exchange);
  exchange->respond(http::json_response(
      200, to_line(agent_card(fmt::format("http://{}/a2a", address().text())))));
}

std::optional<std::string> server::caller_of(const http_exchange& exchange) try {
  const auto token = tokens_.find(exchange.request.headers.bearer_token());
  return token && token->is_active() ? token->tenant : std::nullopt;
} catch (const failure& unreadable) {
  log_.write("registry_failed", {{"cause", unreadable.message}});
  return std::nullopt;
}

void server::admit(const exchange_ptr& exchange) {
  const auto caller = caller_of(*exchange);
  if (!caller) {
    log_.write("auth_refused", {{"cause", "bad_token"}});
    return exchange->respond(http::refusal(401,
                                           "Send a valid token, as Authorization: Bearer TOKEN. "
                                           "`bulkhead token create CALLER` makes one.",
                                           {{"WWW-Authenticate", R"(Bearer realm="bulkhead")"}}));
  }
  if (const auto type = exchange->request.headers.media_type();
      type != "application/json" && type != "application/a2a+json")
    return exchange->respond(http::refusal(415, "Send Content-Type: application/json."));
  const auto& counted = open_requests_.try_emplace(*caller, std::make_shared<bool>()).first->second;
  if (counted.use_count() > max_requests_per_caller)
    return exchange->respond(
        http::refusal(429, "You have too many requests open.", {{"Retry-After", "1"}}));
  exchange->held.push_back(counted);
  exchange->read_body(guard_body, [this, exchange, caller] { dispatch(exchange, *caller); });
}

void server::dispatch(const exchange_ptr& exchange, const std::string& caller) {
  const bool may_stream = open_requests_.at(caller).use_count() - 1 <= max_streams_per_caller;
  background_.run(
      [&tasks = tasks_, caller, may_stream, version = version_in(exchange->request),
       body = std::move(exchange->request.body)]() mutable {
        return answer_request(tasks, caller, version, std::move(body), may_stream);
      },
      [this, exchange](std::future<answer> ready) {
        try {
          deliver(exchange, ready.get());
        } catch (const std::exception&) {
          exchange->respond(http::refusal(500, "The server failed on this request."));
        }
      });
}

void server::deliver(const exchange_ptr& exchange, const answer& ready) {
  if (!ready.is_stream) return exchange->respond(http::json_response(200, ready.messages.front()));
  if (!ready.awaited_task) return exchange->end_stream(ready.messages);
  if (!exchange->send_event(ready.messages.front())) return;  // It has gone.
  const auto open = streams_.emplace_back(
      std::make_shared<stream>(stream{exchange, *ready.awaited_task, ready.id}));
  exchange->on_hang_up([this, weak = std::weak_ptr{open}] { streams_.remove(weak.lock()); });
  if (!next_recheck_) next_recheck_ = loop_.after(recheck_interval, [this] { recheck_streams(); });
  check(open);  // The task may have ended since it was read.
}

void server::check(const std::shared_ptr<stream>& open) {
  open->is_due = std::exchange(open->is_being_checked, true);
  if (open->is_due) return;
  background_.run(
      [&tasks = tasks_, task_id = open->task_id, request_id = open->request_id] {
        return rest_of_stream(tasks, task_id, request_id);
      },
      [this, weak = std::weak_ptr{open}](auto outcome) {
        const auto checked = weak.lock();
        if (!checked) return;
        checked->is_being_checked = false;
        if (!caller_of(*checked->exchange)) return end(checked, {});
        try {
          if (const auto rest = outcome.get(); !rest.empty()) return end(checked, rest);
        } catch (const std::exception&) {
          return end(checked, {});  // The caller can subscribe again.
        }
        if (checked->is_due) check(checked);
      });
}

void server::end(const std::shared_ptr<stream>& open, const std::vector<std::string>& last) {
  open->exchange->end_stream(last);
  streams_.remove(open);
}

/// A token may have been revoked or have expired.
void server::recheck_streams() {
  for (const auto& open : std::list{streams_}) check(open);
  next_recheck_ =
      streams_.empty() ? nullptr : loop_.after(recheck_interval, [this] { recheck_streams(); });
}

}  // namespace bulkhead::a2a
