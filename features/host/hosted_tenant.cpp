#include "features/host/hosted_tenant.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include "base/json_text.hpp"
#include "messages/mcp_envelope.hpp"
#include "messages/mcp_http.hpp"

namespace bulkhead {
namespace {

/// Each second, beyond the rate of calls: a client shakes hands and lists before its first call.
constexpr std::size_t free_protocol_messages = 100;
constexpr std::ptrdiff_t max_transfers = 16;
constexpr std::ptrdiff_t max_previews = 256;
constexpr std::uint64_t max_spare_bytes = 4 * kib;
constexpr std::string_view too_many_open = "This tenant has too many requests open.";
constexpr std::string_view over_rate =
    "This tenant is over its rate (limits.max_calls_per_second).";

bool stops_something(const mcp::message& message) {
  const auto* request = std::get_if<mcp::request>(&message);
  if (request == nullptr) return std::holds_alternative<mcp::cancellation>(message);
  return mcp::stops_a_job(request->method == "tools/call" ? text_at(request->params, "name")
                                                          : request->method);
}

http::response too_busy(std::string_view cause) {
  return http::refusal(429, cause, {{"Retry-After", "1"}});
}

http::response unknown_session() {
  return http::refusal(
      404, "There is no such session. Send initialize for a new one; jobs are not affected.");
}

/// A reply is plain JSON, unless progress comes first or the client takes only a stream.
reply_route route_to(const exchange_ptr& exchange, mcp::era era) {
  const auto accepted = exchange->request.headers.get("Accept").value_or("*/*");
  const auto accepts = [&](std::string_view type) {
    return accepted.find(type) != std::string_view::npos;
  };
  const bool takes_stream = accepts("text/event-stream");
  const bool needs_stream = takes_stream && !accepts("json") && !accepts("*/*");
  const auto status = std::make_shared<unsigned>(200);
  return {
      .notify =
          [=](const std::string& progress) {
            if (takes_stream) exchange->send_event(progress);
          },
      .finish =
          [=](std::optional<std::string> reply) {
            if (exchange->is_streaming || (reply && needs_stream && *status == 200))
              return exchange->end_stream(reply ? std::vector{*reply} : std::vector<std::string>{});
            exchange->respond(reply ? http::json_response(*status, std::move(*reply))
                                    : http::response{202});
          },
      .on_error = [=](const mcp::rpc_error& error) { *status = mcp::status_of(error, era); }};
}

}  // namespace

void hosted_tenant::reconfigure(tenant_settings resolved) {
  settings_ = std::move(resolved);
  if (!group_ || group_->place.settings.is_same_workspace(settings_)) return;
  for (const auto& each : open_) {
    if (each.client) each.client->listeners().tell_of_all();
  }
  start_group();
}

tenant_group& hosted_tenant::wake() {
  if (!group_) start_group();
  used_at_ = steady_clock::now();
  home_.on_activity(identity().name);
  return *group_;
}

void hosted_tenant::start_group() {
  auto next = host_.actors.add_tenant({identity().id, settings_, host_.state, host_.keeper},
                                      {.loop = &home_.loop});
  if (group_) release_group();
  group_ = std::move(next);
  const auto rate = limits().max_calls_per_second;
  protocol_rate_ = rate_limit{rate == 0 ? 0 : rate + free_protocol_messages};
  large_body_rate_ = rate_limit{rate};
}

void hosted_tenant::release_group() {
  group_->stop_driving_jobs();
  end_streams();  // Or they would keep the old group, and its upstreams, for good.
  sessionless_.disconnect();
  for (auto& each : sessions_.all()) each.disconnect();
  group_.reset();
}

std::optional<steady_clock::time_point> hosted_tenant::idle_since() const {
  return group_ && open_.empty() ? std::optional{used_at_} : std::nullopt;
}

std::shared_ptr<connection> hosted_tenant::connect(std::set<std::string_view> negotiated) {
  return std::make_shared<connection>(
      host_.actors.log, group_,
      connection::options{.metrics = &home_.metrics, .negotiated = std::move(negotiated)});
}

void hosted_tenant::serve(const exchange_ptr& exchange) {
  const auto& request = exchange->request;
  if (request.method == "DELETE") return delete_session(*exchange);
  wake();
  if (request.method == "GET" && group_->tools.has_changing_lists()) return open_stream(exchange);
  if (request.method != "POST")
    return exchange->respond(
        http::refusal(405, "Send each message in a POST.", {{"Allow", "POST, DELETE"}}));
  if (request.headers.media_type() != "application/json") {
    return exchange->respond(http::refusal(415, "Send Content-Type: application/json."));
  }
  const bool is_spare = !has_room(0);
  if (is_spare &&
      !has_room(std::clamp<std::size_t>(home_.rules.connections.max_connections / 256, 1, 16)))
    return exchange->respond(too_busy(too_many_open));
  auto& open = note_open(exchange->held);
  open.is_spare = is_spare;
  exchange->read_body([this, &open](std::uint64_t bytes) { return weigh(open, bytes); },
                      [this, &open, exchange] { parse(exchange, open); });
}

void hosted_tenant::take_over(const exchange_ptr& exchange, stream_kind kind,
                              std::function<void(taken_request)> then) {
  if (host_.is_draining) return exchange->respond(http::refusal(503, "The server is stopping."));
  wake();
  const bool is_transfer = kind == stream_kind::transfer;
  if (!has_room(0) || std::ranges::count(open_, kind, &open_request::kind) >=
                          (is_transfer ? max_transfers : max_previews))
    return exchange->respond(too_busy(too_many_open));
  if (is_transfer && group_->call_rate.take(steady_clock::now()))
    return exchange->respond(too_busy(over_rate));
  if (is_transfer) ++calls_;
  auto& open = note_open(exchange->held);
  open.kind = kind;
  exchange->take_over(
      [this, &open, exchange, then = std::move(then)](os::descriptor socket, std::string received) {
        if (!is_current()) return;
        open.socket = std::make_shared<os::descriptor>(std::move(socket));
        then({open.socket, std::move(received), exchange});
      });
}

bool hosted_tenant::is_current() const {
  const auto found = home_.tenants.find(identity().name);
  return found != home_.tenants.end() && found->second.get() == this;
}

void hosted_tenant::cut_off(stream_kind kind) {
  for (const auto& each : open_) {
    if (each.socket && each.kind == kind) ::shutdown(each.socket->get(), SHUT_RDWR);
  }
}

/// Once half of the host's connections are in use, a tenant gets no more than its share of that
/// half.
bool hosted_tenant::has_room(std::size_t spare) const {
  const auto half = home_.rules.connections.max_connections / 2;
  const bool is_over_share = host_.open_requests >= half && open_.size() > spare &&
                             open_.size() >= half / host_.busy_tenants + spare;
  return !is_over_share && open_messages_ < max_pending_calls(limits()) + spare;
}

hosted_tenant::open_request& hosted_tenant::note_open(std::vector<std::shared_ptr<void>>& held) {
  host_.begin_request();
  ++open_messages_;
  if (open_.empty()) ++host_.busy_tenants;
  const auto entry = open_.emplace(open_.end());
  held.emplace_back(nullptr, [self = shared_from_this(), entry](void*) {
    const auto client = std::move(entry->client);
    self->large_bytes_ -= entry->large_bytes;
    self->open_messages_ -= entry->messages;
    self->open_.erase(entry);
    self->used_at_ = steady_clock::now();
    if (self->open_.empty()) --self->host_.busy_tenants;
    self->host_.end_request();
  });
  return *entry;
}

std::optional<http::response> hosted_tenant::weigh(open_request& open, std::uint64_t bytes) {
  const auto most = limits().max_request_bytes;
  if (bytes > most) {
    return http::refusal(413,
                         fmt::format("The message is larger than the limit of {} bytes "
                                     "(limits.max_request_bytes). Send the data in smaller parts.",
                                     most));
  }
  if (open.is_spare && bytes > max_spare_bytes) return too_busy(too_many_open);
  if (bytes <= small_request_bytes || bytes <= open.large_bytes) return std::nullopt;
  if (open.large_bytes == 0 && !has_rate_for_large_body()) return too_busy(over_rate);
  large_bytes_ += bytes - std::exchange(open.large_bytes, bytes);
  if (large_bytes_ > 2 * most) return too_busy("This tenant has too many large requests open.");
  return std::nullopt;
}

/// Asked before the body is read. If it holds a call, that is counted once it has been parsed; but
/// it may hold anything, so large bodies are also counted by themselves.
bool hosted_tenant::has_rate_for_large_body() {
  const auto now = steady_clock::now();
  auto call_rate = group_->call_rate;  // A copy, so that nothing is taken yet.
  return !call_rate.take(now) && !large_body_rate_.take(now);
}

std::optional<http::response> hosted_tenant::refusal_of(open_request& open,
                                                        const mcp::message& message,
                                                        std::size_t batch_size) {
  if (stops_something(message)) return std::nullopt;
  if (batch_size > 1 && batch_size <= max_batch) {
    open_messages_ += batch_size - std::exchange(open.messages, batch_size);
    if (open_messages_ > max_pending_calls(limits())) return too_busy(too_many_open);
  }
  if (open.is_spare) return too_busy(too_many_open);
  const auto* request = std::get_if<mcp::request>(&message);
  if (request != nullptr && mcp::is_call(*request)) return std::nullopt;
  for (std::size_t count = 0; count < open.messages; ++count) {
    if (protocol_rate_.take(steady_clock::now())) return too_busy(over_rate);
  }
  return std::nullopt;
}

void hosted_tenant::open_stream(const exchange_ptr& exchange) {
  if (host_.is_draining) return exchange->respond(http::refusal(503, "The server is stopping."));
  if (!has_room(0) || protocol_rate_.take(steady_clock::now()))
    return exchange->respond(too_busy(too_many_open));
  auto& open = note_open(exchange->held);
  if (!find_client(*exchange, nullptr, open)) return exchange->respond(unknown_session());
  const auto number =
      open.client->listen({[exchange](const std::string& notice) { exchange->send_event(notice); },
                           [exchange](const auto&) { exchange->end_stream({}); }});
  exchange->on_hang_up([client = open.client, number] { client->note_disconnect(number); });
  exchange->send_event({});
}

void hosted_tenant::parse(const exchange_ptr& exchange, open_request& open) {
  auto& request = exchange->request;
  if (request.body.size() <= small_request_bytes)
    return dispatch(exchange, open, parse_body(std::move(request.body), request.headers));
  parser_.add(exchange, [this, &open, exchange](parsed_body body) {
    dispatch(exchange, open, std::move(body));
  });
}

void hosted_tenant::dispatch(const exchange_ptr& exchange, open_request& open, parsed_body body) {
  auto& message = body.message;
  auto& batch = body.batch;
  const auto bytes = body.bytes;
  const bool is_batch = batch.has_value();
  if (const auto refusal = refusal_of(open, message, is_batch ? batch->size() : 0))
    return exchange->respond(*refusal);
  if (const auto* error = std::get_if<mcp::rpc_error>(&message)) {
    host_.actors.log.write("protocol_error", {{"tenant", identity().name}, {"code", error->code}});
    return exchange->respond(http::json_response(400, mcp::encode_error(*error)));
  }
  const auto* request = std::get_if<mcp::request>(&message);
  if ((host_.is_draining && (request != nullptr || is_batch)) || !is_current()) {
    return exchange->respond(http::refusal(
        503, "The server is stopping, or no longer has this tenant. Nothing was done.",
        {{"Retry-After", "1"}}));
  }
  if (!find_client(*exchange, request, open)) return exchange->respond(unknown_session());
  const auto client = open.client;
  auto route = route_to(exchange, request != nullptr ? request->era : mcp::era::handshake);
  if (request != nullptr && request->method == "initialize" &&
      host_.sessions > home_.rules.max_sessions)
    route = after_shedding_sessions(std::move(route));
  wake();  // A body may have taken long to come.
  calls_ += is_batch ? batch->size() : request != nullptr && mcp::is_call(*request) ? 1 : 0;
  if (is_batch) return client->receive_batch(std::move(*batch), bytes, route);

  if (const auto* notice = std::get_if<mcp::cancellation>(&message)) {
    // Without a session, the id could be that of another client's call.
    if (open.session_id.empty()) return exchange->respond({202});
    for (const auto& other : open_) {  // The call may be from before a reload.
      if (other.session_id == open.session_id && other.client && other.client != client)
        other.client->cancel(notice->request_id);
    }
  }
  if (const auto call = client->handle(std::move(message), bytes, route)) {
    exchange->on_hang_up([client, call] { client->note_disconnect(*call); });
  }
}

bool hosted_tenant::find_client(http_exchange& exchange, const mcp::request* request,
                                open_request& open) {
  const auto& headers = exchange.request.headers;
  const bool is_stateless = request != nullptr
                                ? request->era == mcp::era::stateless
                                : headers.get(mcp::revision_header) == mcp::stateless_revision;
  session_table::session* chosen = nullptr;
  if (!is_stateless && request != nullptr && request->method == "initialize") {
    if (limits().max_sessions > 0) chosen = &begin_session();
    if (chosen != nullptr) exchange.added_headers.emplace_back(mcp::session_header, chosen->id);
  } else if (const auto id = headers.get(mcp::session_header); id && !is_stateless) {
    chosen = sessions_.find(*id);
    if (chosen == nullptr) return false;
  }
  auto& session = chosen != nullptr ? *chosen : sessionless_;
  if (!session.client) session.client = connect(std::move(session.negotiated));
  open.client = session.client;
  open.session_id = session.id;
  return true;
}

/// Clients seldom end their sessions, so the longest unused makes room.
session_table::session& hosted_tenant::begin_session() {
  while (sessions_.size() >= limits().max_sessions) sessions_.end_longest_unused();
  return sessions_.add();
}

/// The reply waits, so that sessions cannot be begun faster than the host ends them.
reply_route hosted_tenant::after_shedding_sessions(reply_route route) const {
  route.finish = [&home = home_,
                  finish = std::move(route.finish)](std::optional<std::string> reply) {
    home.shed_sessions([finish, reply = std::move(reply)] { finish(reply); });
  };
  return route;
}

void hosted_tenant::end_longest_unused_session() {
  if (sessions_.size() > 0) sessions_.end_longest_unused();
}

void hosted_tenant::delete_session(http_exchange& exchange) {
  const auto id = exchange.request.headers.get(mcp::session_header);
  if (!id)
    return exchange.respond(
        http::refusal(400, "DELETE ends the session that Mcp-Session-Id names."));
  exchange.respond(sessions_.end(*id) ? http::response{204} : unknown_session());
}

std::function<void()> hosted_tenant::call_as_operator(
    const std::string& tool, json arguments, const std::function<void(http::response)>& answer) {
  wake();
  const auto client = std::make_shared<connection>(host_.actors.log, group_,
                                                   connection::options{.is_operator = true});
  std::vector<std::shared_ptr<void>> held;
  note_open(held).client = client;
  const auto request = mcp::tool_call("operator", mcp::era::stateless, tool, std::move(arguments));
  const auto status = std::make_shared<unsigned>(200);
  const auto call =
      client->handle(request, 0,
                     {.notify = [](const std::string&) {},
                      .finish =
                          [answer, status, held](std::optional<std::string> reply) {
                            answer(http::json_response(*status, std::move(reply).value()));
                          },
                      .on_error =
                          [status](const mcp::rpc_error& error) {
                            *status = mcp::status_of(error, mcp::era::stateless);
                          }});
  return [&loop = home_.loop.events, weak = std::weak_ptr{client}, call] {
    loop.post([weak, call] {
      if (const auto open = weak.lock(); open && call) open->note_disconnect(*call);
    });
  };
}

void hosted_tenant::stop_calls() {
  cut_off(stream_kind::transfer);
  cut_off(stream_kind::preview);
  for (const auto& each : open_) {
    if (each.client) each.client->stop_calls();
  }
}

void hosted_tenant::end_endless_requests() {
  cut_off(stream_kind::preview);
  end_streams();
}

void hosted_tenant::end_streams() {
  for (const auto& each : open_) {
    if (each.client) each.client->listeners().end_all();
  }
}

void hosted_tenant::retire() {
  ::unlink(host_.state.host_list(identity().id).c_str());  // Its jobs go on, with no network.
  if (group_) group_->stop_driving_jobs();
  stop_calls();
  sessions_.end_all();
}

void hosted_tenant::abandon() {
  std::vector<std::shared_ptr<connection>> clients{std::move(sessionless_.client)};
  cut_off(stream_kind::transfer);
  for (auto& each : open_) clients.push_back(std::move(each.client));
  sessions_.end_all();
}

}  // namespace bulkhead
