#include "transport/connection.hpp"

#include <fmt/format.h>

#include <boost/range/adaptor/reversed.hpp>

#include "base/random_id.hpp"
#include "messages/mcp_envelope.hpp"
#include "messages/mcp_questions.hpp"
#include "transport/known_call.hpp"

namespace bulkhead {

using mcp::error_code;

connection::connection(os::event_log& log, std::shared_ptr<tenant_group> tenant, options chosen)
    : log_(log),
      tenant_(std::move(tenant)),
      options_(std::move(chosen)),
      session_(tenant_->open_session(*this)),
      listeners_(*tenant_->context),
      call_id_prefix_(os::random_token(8)) {}

connection::~connection() {
  stop_calls();
  for (auto& [number, call] : pending_) call.logged.end(call.stopped_as);
}

bool connection::has_room() const {
  return pending_.size() < max_pending_calls(tenant_->place.settings.limits);
}

void connection::stop_calls() {
  for (auto& [number, call] : pending_) {
    if (call.stopped_as) continue;
    call.stopped_as = error_class::stdio_lifecycle;
    stop(number);
  }
  listeners_.end_all();
}

void connection::receive(const mcp::frame& input, const reply_route& route) {
  auto parsed = mcp::parse(input);
  if (const auto* error = std::get_if<mcp::rpc_error>(&parsed)) return reject(*error, route);
  auto& value = std::get<json>(parsed);
  if (value.is_array()) return receive_batch(std::move(value), input.text.size(), route);
  handle(mcp::decode(std::move(value)), input.text.size(), route);
}

void connection::receive_batch(json messages, std::size_t bytes, const reply_route& route) {
  if (!options_.negotiated.contains(mcp::batching_revision) || messages.empty() ||
      messages.size() > max_batch) {
    return reject({{},
                   error_code::invalid_request,
                   fmt::format("Only revision {} has batches, and they hold 1 to {} messages.",
                               mcp::batching_revision, max_batch)},
                  route);
  }
  struct gathering {
    std::size_t outstanding;
    std::vector<std::string> replies;
  };
  const auto batch = std::make_shared<gathering>(gathering{messages.size(), {}});
  const auto gather = [batch, finish = route.finish](std::optional<std::string> reply) {
    if (reply) batch->replies.push_back(std::move(*reply));
    if (--batch->outstanding > 0) return;
    if (batch->replies.empty()) return finish(std::nullopt);
    finish(fmt::format("[{}]", fmt::join(batch->replies, ",")));
  };
  for (auto& message : messages) {
    handle(mcp::decode(std::move(message)), bytes / messages.size(), {route.notify, gather});
  }
}

std::optional<std::uint64_t> connection::handle(mcp::message message, std::size_t bytes,
                                                const reply_route& route) {
  auto* request = std::get_if<mcp::request>(&message);
  if (request != nullptr && mcp::is_call(*request))
    return start_call(std::move(*request), bytes, route);
  if (request != nullptr && request->method == "subscriptions/listen" &&
      request->era == mcp::era::stateless && has_changing_lists())
    return start_listening(*request, route);
  if (request != nullptr) {
    auto answer = answer_directly(*request);
    // Only one person's own server asks, and on stdio the route outlasts the request.
    if (request->method == "initialize" && tenant_->place.settings.sandbox.is_personal)
      send_request_ = can_ask_in_handshake_ ? route.notify : nullptr;
    if (const auto* error = std::get_if<mcp::rpc_error>(&answer)) {
      reject(*error, route);
    } else {
      route.finish(
          mcp::encode_result(request->id, request->era, std::get<json>(std::move(answer))));
    }
  } else if (const auto* error = std::get_if<mcp::rpc_error>(&message)) {
    reject(*error, route);
  } else {
    if (const auto* notice = std::get_if<mcp::cancellation>(&message)) cancel(notice->request_id);
    if (const auto* answer = std::get_if<mcp::response>(&message)) take_answer(*answer);
    route.finish(std::nullopt);
  }
  return std::nullopt;
}

void connection::reject(const mcp::rpc_error& error, const reply_route& route) {
  log_.write("protocol_error", {{"tenant", tenant_->place.name}, {"code", error.code}});
  if (route.on_error) route.on_error(error);
  route.finish(mcp::encode_error(error));
}

std::variant<json, mcp::rpc_error> connection::answer_directly(const mcp::request& request) {
  const bool is_handshake_era = request.era == mcp::era::handshake;
  if (is_handshake_era && request.method == "ping") return json::object();
  if (is_handshake_era && request.method == "initialize") {
    // Tunnels relay many clients' handshakes down one pipe, or none, so this resets nothing.
    const auto revision = mcp::negotiate(request.params);
    options_.negotiated.insert(revision);
    can_ask_in_handshake_ = mcp::can_ask_user(member(request.params, "capabilities"));
    return mcp::initialize_result(revision, tenant_->tools.instructions(),
                                  features_for(request.era));
  }
  if (request.method == "server/discover")
    return mcp::discover_result(tenant_->tools.instructions(), features_for(request.era));
  const auto* kind = mcp::kind_with(&mcp::item_kind::list_method, request.method);
  if (kind == &mcp::tool_kind || (kind != nullptr && tenant_->tools.has_every_kind()))
    return list(request, *kind);
  return mcp::unknown_method(request);
}

std::variant<json, mcp::rpc_error> connection::list(const mcp::request& request,
                                                    const mcp::item_kind& kind) const {
  if (const auto cursor = request.params.value("cursor", json{});
      !cursor.is_null() && cursor != "") {
    return mcp::rpc_error{request.id, error_code::invalid_params,
                          fmt::format("Unknown cursor: the {} list has one page.", kind.noun)};
  }
  const auto features = features_for(request.era);
  const auto& tools = tenant_->tools;
  auto items = tools.list(kind, [&](const failure& unreadable) {
    log_.write("registry_failed", {{"cause", unreadable.message}});
  });
  if (&kind == &mcp::tool_kind && request.era == mcp::era::handshake && features.tasks) {
    for (auto& item : items) {
      if (tools.find(kind, item["name"].get<std::string>()).value_or(item_traits{}).gives_task)
        item["execution"]["taskSupport"] = "optional";
    }
  }
  return mcp::list_result(kind.list_key, std::move(items), request.era, features);
}

std::uint64_t connection::listen(const reply_route& route) {
  listeners_.add(++calls_started_, nullptr, route);
  return calls_started_;
}

std::optional<std::uint64_t> connection::start_listening(const mcp::request& request,
                                                         const reply_route& route) try {
  if (listeners_.size() >= max_pending_calls(tenant_->place.settings.limits))
    throw overloaded("Too many subscriptions are open.");
  const auto number = ++calls_started_;
  listeners_.add(number, &request, route);
  return number;
} catch (const failure& refused) {
  reject({request.id, error_code::internal_error, refused.message}, route);
  return std::nullopt;
}

mcp::features connection::features_for(mcp::era era) const {
  const bool may_have_tasks = era == mcp::era::stateless || options_.negotiated.empty() ||
                              options_.negotiated.contains(mcp::tasks_revision);
  return {may_have_tasks && tenant_->tools.has_tasks(), has_changing_lists(),
          tenant_->tools.has_every_kind()};
}

std::optional<std::uint64_t> connection::start_call(mcp::request request, std::size_t bytes,
                                                    const reply_route& route) {
  auto known = known_call(request, tenant_->tools, features_for(request.era));
  if (const auto* error = std::get_if<mcp::rpc_error>(&known)) {
    reject(*error, route);
    return std::nullopt;
  }
  auto& call = std::get<mcp::call>(known);
  const auto number = ++calls_started_;
  pending_.emplace(number, pending_call{request.id, request.progress_token, request.era, call.form,
                                        route, bytes, log_of(call.name, request.id, number)});
  pending_bytes_ += bytes;
  if (auto refusal = refusal_of(call.name, bytes)) {
    session_->refuse(number, std::move(*refusal));
  } else if (!take_repeat(number, call, request.params) &&
             !take_side_repeat(number, call, request.params)) {
    const bool may_ask = may_ask_about(request, call, bytes);
    if (may_ask) pending_.at(number).repeatable = call;
    session_->start(number, std::move(call.name), std::move(call.arguments),
                    {!request.progress_token.is_null(), may_ask});
  }
  return number;
}

call_log connection::log_of(const std::string& name, const json& request_id,
                            std::uint64_t number) const {
  return {log_, options_.metrics, tenant_->place.name,
          name, request_id,       call_id_prefix_ + '-' + std::to_string(number)};
}

std::optional<failure> connection::refusal_of(const std::string& name, std::size_t bytes) {
  const auto& limits = tenant_->place.settings.limits;
  if (bytes > small_request_bytes && pending_bytes_ > 2 * limits.max_request_bytes)
    return overloaded("Not started: too many large requests are pending.");
  if (options_.is_operator || mcp::stops_a_job(name)) return std::nullopt;
  const auto wait = tenant_->call_rate.take(steady_clock::now());
  if (!wait) return std::nullopt;
  return failure{error_class::quota_exceeded,
                 fmt::format("Not started: the limit of calls a second is {}. Try again in {} ms.",
                             limits.max_calls_per_second, wait->count()),
                 wait};
}

void connection::cancel(const json& request_id) {
  if (listeners_.cancel(request_id)) return;
  // Of several that share the id, the client can only mean the newest.
  for (auto& [number, call] : boost::adaptors::reverse(pending_)) {
    if (call.id != request_id || call.stopped_as == error_class::client_cancelled) continue;
    call.stopped_as = error_class::client_cancelled;
    return stop(number);
  }
}

void connection::note_disconnect(std::uint64_t number) {
  const auto found = pending_.find(number);
  if (found == pending_.end()) return listeners_.remove(number);
  found->second.is_disconnected = true;
  if (found->second.era == mcp::era::stateless) session_->stop(number);
}

void connection::progressed(std::uint64_t number, const json& fields) {
  const auto found = pending_.find(number);
  if (found == pending_.end() || found->second.stopped_as) return;
  found->second.route.notify(mcp::encode_progress(found->second.progress_token, fields));
}

void connection::answered(std::uint64_t number, tool_result result,
                          std::optional<steady_clock::time_point> started_at) {
  if (!pending_.contains(number)) return keep_for_repeat(number, std::move(result));
  if (result.error && ask_user(number, *result.error)) return;
  const auto ended = pending_.extract(number);
  auto& call = ended.mapped();
  pending_bytes_ -= call.request_bytes;
  withdraw_forms(number, call.route);
  if (call.stopped_as == error_class::client_cancelled) {
    call.logged.end(call.stopped_as, 0, started_at);
    return call.route.finish(std::nullopt);
  }
  const auto error = error_to_log(call, result);
  call.logged.note_result(result.structured);
  auto reply = mcp::encode_reply(call.id, call.era, call.form, std::move(result));
  const auto bytes = reply.size();
  call.route.finish(std::move(reply));
  call.logged.end(error, bytes, started_at);
}

std::optional<error_class> connection::error_to_log(const pending_call& call,
                                                    const tool_result& result) const {
  const bool is_late =
      !call.has_waited_for_user &&
      call.form != mcp::reply_form::task_result &&  // That one is meant to wait.
      elapsed_since(call.logged.received_at) > tenant_->place.settings.limits.client_deadline;
  if (call.is_disconnected) return error_class::client_disconnected;
  if (peer_gone_ || is_late) return error_class::tunnel_deadline;
  if (result.relayed.contains("error")) return error_class::upstream_failed;
  if (result.error && result.tasks.empty()) return call.stopped_as.value_or(result.error->kind);
  return std::nullopt;
}

}  // namespace bulkhead
