#include "features/acp/relay.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"
#include "features/acp/methods.hpp"

namespace bulkhead::acp {
namespace {

constexpr std::size_t max_unsent_bytes = mib;
constexpr std::size_t max_open_requests = 1024;  // In each direction.
constexpr std::size_t max_sessions = 1024;
constexpr milliseconds audit_pause{20};

bool is_behind(const line_pump& peer) {
  return peer.unsent_bytes() > max_unsent_bytes;
}

/// What would act on the machine if the editor were sent it.
bool is_ours(const std::string& name) {
  return name.starts_with("terminal/") || name.starts_with("fs/");
}

/// They name a command for the editor to run, outside the sandbox.
void drop_terminal_logins(json& methods) {
  std::erase_if(methods.get_ref<json::array_t&>(), [](const json& each) {
    return member(each, "type") == "terminal" || member(each, "_meta").contains("terminal-auth");
  });
}

event error_from(const json& id, const failure& failed) {
  return error_for(id, {{"class", name_of(failed.kind)}, {"message", failed.message}});
}

}  // namespace

relay::relay(parts given)
    : parts_(std::move(given)),
      editor_{"editor", parts_.editor},
      agent_{"agent", parts_.agent},
      terminals_(parts_.loop, parts_.calls,
                 {[this](const event& own) { answer_served(own); },
                  [this](const event& own) { say(editor_, own); },
                  [this] { return is_behind(editor_.peer); }, parts_.on_change}) {}

void relay::proceed() {
  for (auto* sender : {&editor_, &agent_}) {
    while (can_take_from(*sender)) {
      const auto line = sender->peer.take_line();
      if (!line) break;
      receive(*sender, *line);
    }
  }
}

void relay::close() {
  agent_.peer.hang_up();
  terminals_.close();
}

bool relay::is_done() const {
  return terminals_.are_gone() && editor_.peer.unsent_bytes() == 0;
}

/// A side that is itself behind is still heard, within a wider bound: it may be blocked on writing.
bool relay::can_take_from(const side& sender) {
  if (parts_.audit.is_behind()) {
    audit_pause_ = parts_.loop.after(audit_pause, parts_.on_change);
    return false;
  }
  return !is_behind(other(sender).peer) && sender.peer.unsent_bytes() < 8 * max_unsent_bytes &&
         (&sender == &editor_ || parts_.calls.has_room());
}

void relay::receive(side& sender, const mcp::frame& line) {
  auto decoded = decode(line);
  if (const auto* refused = std::get_if<refusal>(&decoded)) return refuse(sender, *refused);
  auto& message = std::get<event>(decoded);
  const auto id = message.id;
  const bool is_response = message.is_response();
  std::string hash;
  try {
    hash = parts_.audit.record(sender.name, message);
    if (&sender == &agent_ && !is_response) return route_from_agent(std::move(message), hash);
    pass_on(sender, std::move(message));
  } catch (const failure& failed) {
    refuse(sender, {error_from(id, failed), is_response}, hash);
  }
}

void relay::route_from_agent(event message, const std::string& hash) {
  const bool is_request = message.shape == event::form::request;
  if (is_ours(message.method) || message.method == method::permission) {
    if (!is_request)
      throw failure{error_class::invalid_argument, "That method is a request, so it needs an id."};
    if (is_ours(message.method)) return serve(std::move(message), hash);
    parts_.judge.require_allowed({permission_request});
  }
  auto& params = message.payload;
  if (const auto& id = member(params, "requestId");
      message.method == method::cancel && serving_.contains(id)) {
    if (serving_.at(id).can_be_cancelled) parts_.calls.cancel(id);
    return;
  }
  const char* holder = message.method == method::update ? "update" : "toolCall";
  if (member(params, holder).is_object())
    terminals_.embed(member(params, "sessionId"), params[holder]);
  pass_on(agent_, std::move(message));
}

void relay::serve(event request, const std::string& hash) {
  if (!parts_.calls.has_method(request.method) || request.method == follow_method) {
    return say(agent_, error_for(request.id, error_code::method_not_found,
                                 fmt::format("Bulkhead does not offer {} here.",
                                             in_quotes(request.method))));
  }
  auto& params = request.payload;
  const auto folder = folders_.find(member(params, "sessionId"));
  if (!member(params, "sessionId").is_string())
    throw failure{error_class::invalid_argument, "`sessionId` is required."};
  params["payloadHash"] = hash;
  if (params["cwd"].is_null() && folder != folders_.end()) params["cwd"] = folder->second;
  serving_[request.id] = {hash, request.method == method::wait};
  if (request.method.starts_with("terminal/")) return terminals_.serve(request);
  parts_.calls.start(request, [this](const event& response) { answer_served(response); });
}

void relay::answer_served(const event& response) {
  const auto served = serving_.extract(response.id);
  say(agent_, response, served.empty() ? "" : served.mapped().hash);
}

void relay::pass_on(side& sender, event message) {
  auto& receiver = other(sender);
  if (message.is_response()) {
    const auto request = receiver.asked.extract(message.id);
    if (request.empty()) return;  // Or an editor's guess could answer what we serve.
    if (&sender == &agent_) learn_from(message, request.mapped());
  } else if (message.shape == event::form::request) {
    if (sender.asked.size() >= max_open_requests)
      throw overloaded(fmt::format("{} requests are unanswered.", max_open_requests));
    const auto& params = message.payload;
    if (&sender == &editor_ && folders_.size() >= max_sessions &&
        member(params, "cwd").is_string() && !folders_.contains(member(params, "sessionId")))
      throw overloaded(fmt::format("{} sessions are open.", max_sessions));
    sender.asked[message.id] = {
        message.method,
        {{"sessionId", member(params, "sessionId")}, {"cwd", member(params, "cwd")}}};
    if (&sender == &editor_) adapt(message);
  }
  receiver.peer.send(encode(message));
}

void relay::adapt(event& request) const {
  if (request.method != "initialize" || !request.payload.is_object()) return;
  request.payload["protocolVersion"] =
      protocol_version;  // The next has no requests that we could govern.
  auto& offered = request.payload["clientCapabilities"];
  if (!offered.is_object()) offered = json::object();
  offered["terminal"] = parts_.calls.has_method(method::create);
  offered["fs"] = {{"readTextFile", true},
                   {"writeTextFile", parts_.calls.has_method(method::write)}};
}

void relay::learn_from(event& response, const open_request& request) {
  if (response.shape != event::form::result) return;
  if (request.method == "initialize" &&
      member(response.payload, "protocolVersion") != protocol_version) {
    response =
        error_for(response.id, error_code::internal_error,
                  "The agent does not speak ACP version 1, which is the one that Bulkhead relays.");
  }
  if (parts_.judge.is_agent_confined() && member(response.payload, "authMethods").is_array())
    drop_terminal_logins(response.payload["authMethods"]);
  const auto& made = member(response.payload, "sessionId");
  const auto& session = made.is_string() ? made : request.params["sessionId"];
  if (request.method == "session/close" || request.method == "session/delete")
    folders_.erase(session);
  if (!session.is_string() || !request.params["cwd"].is_string()) return;
  folders_[session] = request.params["cwd"];
}

void relay::refuse(side& sender, const refusal& refused, const std::string& hash) {
  if (!refused.was_response) return say(sender, refused.error, hash);
  if (other(sender).asked.erase(refused.error.id) > 0) say(other(sender), refused.error);
}

void relay::fail_requests(const std::string& cause) {
  for (const auto& [id, request] : std::exchange(editor_.asked, {}))
    say(editor_, error_for(id, error_code::internal_error, cause));
}

void relay::say(side& receiver, const event& own, const std::string& request_hash) {
  auto line = encode(own);
  try {
    if (line.size() > max_event_bytes && own.shape != event::form::error) {
      throw failure{
          error_class::invalid_argument,
          fmt::format("The answer is over the limit of {} bytes. Ask for less.", max_event_bytes)};
    }
    parts_.audit.record("bulkhead", own, request_hash);
  } catch (const failure& failed) {
    if (!own.is_response()) return;
    // What has been done is reported even if that cannot be recorded: its decision was.
    if (line.size() > max_event_bytes) line = encode(error_from(own.id, failed));
  }
  receiver.peer.send(line);
}

}  // namespace bulkhead::acp
