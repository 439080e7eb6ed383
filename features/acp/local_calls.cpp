// We serve `fs/*` ourselves. If we checked a path and passed the request on, a link could be
// swapped in before the editor opened it.

#include "features/acp/local_calls.hpp"

#include "base/digest.hpp"
#include "messages/mcp_envelope.hpp"

namespace bulkhead::acp {
namespace {

/// It goes into the event log, where no word of the agent's may.
std::string local_id_of(const json& id) {
  return hash_of(id).substr(0, 16);
}

json known_part(const json& params, const json& schema) {
  auto known = json::object();
  for (const auto& each : schema.at("properties").items()) {
    auto& value = known[each.key()] = member(params, each.key().c_str());
    const auto& items = member(each.value(), "items");
    if (!items.contains("properties") || !value.is_array()) continue;
    for (auto& item : value) item = known_part(item, items);
  }
  return known;
}

event response_from(const json& id, const std::optional<std::string>& reply) {
  if (!reply) return error_for(id, request_cancelled, "The request was cancelled.");
  auto fields = std::move(json::parse(*reply).at("result").at("structuredContent"));
  return fields.contains("error") ? error_for(id, fields["error"])
                                  : result_for(id, std::move(fields));
}

}  // namespace

local_calls::local_calls(os::event_loop& loop, connection& client, const toolbox& tools)
    : loop_(loop), client_(client) {
  for (const auto& each : tools.list(mcp::tool_kind)) schemas_[each["name"]] = each["inputSchema"];
}

void local_calls::cancel(const json& id) {
  client_.cancel(local_id_of(id));
}

void local_calls::start(const event& request, continuation then) {
  auto arguments = known_part(request.payload, schemas_.at(request.method));
  const auto finish = [&loop = loop_, alive = std::weak_ptr{alive_}, id = request.id,
                       then = std::move(then)](const std::optional<std::string>& reply) {
    loop.post([=] {
      if (!alive.expired()) then(response_from(id, reply));
    });
  };
  client_.handle(mcp::tool_call(local_id_of(request.id), mcp::era::handshake, request.method,
                                std::move(arguments)),
                 0, {.finish = finish});
}

}  // namespace bulkhead::acp
