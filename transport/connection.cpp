#include "transport/connection.hpp"

#include <fmt/format.h>

#include <boost/range/adaptor/reversed.hpp>

#include "base/random_id.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

using mcp::error_code;

/// Room for calls that neither take a slot nor wait, such as `job_status`.
constexpr std::size_t prompt_calls = 64;
constexpr std::size_t logged_id_bytes = 128;

}  // namespace

std::size_t max_pending_calls(const limit_settings& limits) {
  return limits.max_concurrent + limits.mailbox + limits.max_waiters + prompt_calls;
}

connection::connection(runtime& actors, std::shared_ptr<tenant_group> tenant, options chosen)
    : actors_(actors),
      tenant_(std::move(tenant)),
      options_(std::move(chosen)),
      seat_(tenant_->open_session()),
      listeners_(actors.gateway(), tenant_->place),
      call_id_prefix_(os::random_token(8)) {}

connection::~connection() {
  stop_calls();
  for (auto& [number, call] : pending_) log_end(call, call.stopped_as);
}

bool connection::has_room() const {
  return pending_.size() < max_pending_calls(tenant_->place.settings.limits);
}

void connection::stop_calls() {
  for (auto& [number, call] : pending_) {
    if (call.stop.request_stop()) call.stopped_as = error_class::stdio_lifecycle;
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
      request->era == mcp::era::stateless && has_gateway())
    return start_listening(*request, route);
  if (request != nullptr) {
    auto answer = answer_directly(*request);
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
    route.finish(std::nullopt);
  }
  return std::nullopt;
}

void connection::reject(const mcp::rpc_error& error, const reply_route& route) {
  actors_.log.write("protocol_error", {{"tenant", tenant_->place.tenant}, {"code", error.code}});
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
    return mcp::initialize_result(revision, tenant_->tools.instructions(),
                                  features_for(request.era));
  }
  if (request.method == "server/discover")
    return mcp::discover_result(tenant_->tools.instructions(), features_for(request.era));
  const auto* kind = mcp::kind_with(&mcp::item_kind::list_method, request.method);
  if (kind == &mcp::tool_kind || (kind != nullptr && has_gateway())) return list(request, *kind);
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
  auto items =
      &kind == &mcp::tool_kind
          ? tenant_->tools.definitions(request.era == mcp::era::handshake && features.tasks)
          : json::array();
  try {
    if (has_gateway()) {
      for (auto& each : actors_.gateway().catalog()->list(audience_of(tenant_->place), kind))
        items.push_back(std::move(each));
    }
  } catch (const failure& unreadable) {
    // Our own tools do not depend on the catalog.
    actors_.log.write("registry_failed", {{"cause", unreadable.message}});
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

bool connection::has_tasks(mcp::era era) const {
  return tenant_->tools.has_tasks() && (era == mcp::era::stateless || options_.negotiated.empty() ||
                                        options_.negotiated.contains(mcp::tasks_revision));
}

std::variant<mcp::call, mcp::rpc_error> connection::accept_call(mcp::request& request) const try {
  if (!has_gateway() && request.method != "tools/call" && !request.method.starts_with("tasks/"))
    return mcp::unknown_method(request);
  auto decoded = mcp::decode_call(request, has_tasks(request.era));
  auto* call = std::get_if<mcp::call>(&decoded);
  if (call == nullptr) return decoded;
  if (call->form == mcp::reply_form::prompt || call->form == mcp::reply_form::resource)
    return accept_item_use(request, std::move(*call));
  if (!call->is_tool_call()) return decoded;
  const auto outside = tenant_->tools.find(call->name) == nullptr
                           ? actors_.gateway().find(tenant_->place, mcp::tool_kind, call->name)
                           : std::nullopt;
  const bool gives_task = !outside && tenant_->tools.get(call->name).gives_task;
  if (call->form == mcp::reply_form::new_task && !gives_task) {
    return mcp::rpc_error{request.id, error_code::method_not_found,
                          fmt::format("{} does not run as a task. job_start does.", call->name)};
  }
  if (outside) {
    call->form = outside->item->definition.contains("outputSchema")
                     ? mcp::reply_form::relayed_typed_tool
                     : mcp::reply_form::relayed_tool;
  }
  return decoded;
} catch (const failure& refused) {
  return mcp::rpc_error{request.id,
                        refused.kind == error_class::not_found ? error_code::invalid_params
                                                               : error_code::internal_error,
                        refused.message};
}

std::variant<mcp::call, mcp::rpc_error> connection::accept_item_use(const mcp::request& request,
                                                                    mcp::call call) const {
  const auto& kind = *mcp::kind_with(&mcp::item_kind::use_method, call.name);
  const auto& name = call.arguments[kind.use_key()].get_ref<const std::string&>();
  // No policy lets more through, and a URI is matched against templates here, on the loop.
  if (name.size() > upstream_policy::input_ceiling) {
    return mcp::rpc_error{request.id, error_code::invalid_params,
                          fmt::format("The {} is over the limit of {} bytes.", kind.use_key(),
                                      upstream_policy::input_ceiling)};
  }
  if (actors_.gateway().find(tenant_->place, kind, name)) return call;
  const bool has_own_code =
      call.form == mcp::reply_form::resource && request.era == mcp::era::handshake;
  return mcp::rpc_error{
      request.id,
      has_own_code ? error_code::resource_not_found : error_code::invalid_params,
      fmt::format("Unknown {} {}: nothing that an operator has approved covers it.", kind.noun,
                  in_quotes(name)),
      {{kind.use_key(), abbreviated(name, 2 * kib)}}};
}

std::optional<std::uint64_t> connection::start_call(mcp::request request, std::size_t bytes,
                                                    const reply_route& route) {
  auto accepted = accept_call(request);
  if (const auto* error = std::get_if<mcp::rpc_error>(&accepted)) {
    reject(*error, route);
    return std::nullopt;
  }
  auto& [name, arguments, form] = std::get<mcp::call>(accepted);
  pending_call call{request.id, request.era, form, std::move(name), route, bytes};
  const auto number = ++calls_started_;
  log_start(number, call);
  auto ticket =
      std::make_shared<call_ticket>(call.tool, std::move(arguments), call.stop.get_token(),
                                    listener_for(number, request.progress_token));
  pending_bytes_ += bytes;
  if (auto refusal = refusal_of(pending_.emplace(number, std::move(call)).first->second)) {
    ticket->answer({.error = std::move(refusal)});
  } else {
    seat_->submit(std::move(ticket));
  }
  return number;
}

std::optional<failure> connection::refusal_of(const pending_call& call) {
  const auto& limits = tenant_->place.settings.limits;
  if (call.request_bytes > small_request_bytes && pending_bytes_ > 2 * limits.max_request_bytes) {
    return overloaded("Not started: too many large requests are pending.");
  }
  // A tenant that is over its rate must still be able to stop things.
  if (options_.is_operator || call.tool == "job_cancel" || call.tool == task_method::cancel)
    return std::nullopt;
  const auto wait = tenant_->call_rate.take(call.received_at);
  if (!wait) return std::nullopt;
  return failure{error_class::quota_exceeded,
                 fmt::format("Not started: the limit of calls a second is {}. Try again in {} ms.",
                             limits.max_calls_per_second, wait->count()),
                 wait};
}

call_ticket::listener connection::listener_for(std::uint64_t number, const json& progress_token) {
  const auto on_loop = [&loop = actors_.loop, alive = std::weak_ptr{alive_}](auto action) {
    loop.post([alive, action = std::move(action)]() mutable {
      if (!alive.expired()) action();
    });
  };
  call_ticket::listener listener{.on_answer = [=, this](tool_result result, auto started_at) {
    on_loop([=, this, result = std::move(result)]() mutable {
      complete(number, std::move(result), started_at);
    });
  }};
  if (progress_token.is_null()) return listener;
  listener.on_progress = [=, this](json fields) {
    on_loop([=, this, fields = std::move(fields)] {
      const auto call = pending_.find(number);
      if (call == pending_.end() || call->second.stopped_as) return;
      call->second.route.notify(mcp::encode_progress(progress_token, fields));
    });
  };
  return listener;
}

void connection::cancel(const json& request_id) {
  if (listeners_.cancel(request_id)) return;
  // Of several that share the id, the client can only mean the newest.
  for (auto& [number, call] : boost::adaptors::reverse(pending_)) {
    if (call.id != request_id || call.stopped_as == error_class::client_cancelled) continue;
    call.stopped_as = error_class::client_cancelled;
    call.stop.request_stop();
    return;
  }
}

void connection::note_disconnect(std::uint64_t number) {
  const auto found = pending_.find(number);
  if (found == pending_.end()) return listeners_.remove(number);
  auto& call = found->second;
  call.is_disconnected = true;
  if (call.era == mcp::era::stateless) call.stop.request_stop();
}

void connection::complete(std::uint64_t number, tool_result result,
                          std::optional<steady_clock::time_point> started_at) {
  auto call = std::move(pending_.extract(number).mapped());
  call.started_at = started_at;
  pending_bytes_ -= call.request_bytes;
  if (call.stopped_as == error_class::client_cancelled) {
    log_end(call, call.stopped_as);
    return call.route.finish(std::nullopt);
  }
  std::optional<error_class> error;
  const auto budget = get_if_present<std::string>(result.structured, "budget_hit");
  if (budget) error = error_class::fs_budget;
  if (result.error && result.tasks.empty()) error = call.stopped_as.value_or(result.error->kind);
  if (result.relayed.contains("error")) error = error_class::upstream_failed;
  const bool is_late =
      call.form != mcp::reply_form::task_result &&  // That one is meant to wait.
      elapsed_since(call.received_at) > tenant_->place.settings.limits.client_deadline;
  if (peer_gone_ || is_late) error = error_class::tunnel_deadline;
  if (call.is_disconnected) error = error_class::client_disconnected;
  call.logged["truncated"] = result.structured.value("truncated", false);
  set_if_present(call.logged, "budget_hit", budget);
  auto reply = mcp::encode_reply(call.id, call.era, call.form, std::move(result));
  call.logged["result_bytes"] = reply.size();
  call.route.finish(std::move(reply));
  log_end(call, error);
}

void connection::log_start(std::uint64_t number, pending_call& call) {
  call.logged["request_id"] = call.id.is_string()
                                  ? json(abbreviated(call.id.get<std::string>(), logged_id_bytes))
                                  : call.id;
  call.logged["call_id"] = call_id_prefix_ + '-' + std::to_string(number);
  call.logged["tenant"] = tenant_->place.tenant;
  call.logged["tool"] = call.tool;
  actors_.log.write("tool_start", call.logged);
}

void connection::log_end(pending_call& call, std::optional<error_class> error) {
  if (!call.logged.contains("result_bytes"))
    call.logged.update({{"result_bytes", 0}, {"truncated", false}});
  call.logged["duration_ms"] = elapsed_since(call.received_at).count();
  if (error) call.logged["error_class"] = name_of(*error);
  if (error == error_class::fs_budget) error.reset();
  actors_.log.write(error ? "tool_fail" : "tool_end", call.logged);
  if (options_.metrics == nullptr) return;
  options_.metrics->record(
      {tenant_->place.tenant, call.tool, error, call.received_at, call.started_at});
}

}  // namespace bulkhead
