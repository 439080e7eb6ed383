#include "features/acp/local_calls.hpp"

#include "base/digest.hpp"

namespace bulkhead::acp {
namespace {

/// It goes into the event log, where no word of the agent's may.
std::string local_id_of(const json& id) {
  return hash_of(id).substr(0, 16);
}

json known_part(const json& params, const std::vector<parameter>& parameters) {
  auto known = json::object();
  for (const auto& each : parameters) {
    auto& value = known[each.name] = member(params, each.name.c_str());
    if (each.fields.empty() || !value.is_array()) continue;
    for (auto& item : value) item = known_part(item, each.fields);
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

void local_calls::cancel(const json& id) {
  client_.cancel(local_id_of(id));
}

void local_calls::start(const event& request, continuation then) {
  auto arguments = known_part(request.payload, tools_.get(request.method).parameters);
  const auto finish = [&loop = loop_, alive = std::weak_ptr{alive_}, id = request.id,
                       then = std::move(then)](const std::optional<std::string>& reply) {
    loop.post([=] {
      if (!alive.expired()) then(response_from(id, reply));
    });
  };
  client_.handle(mcp::request{local_id_of(request.id),
                              mcp::era::handshake,
                              "tools/call",
                              {{"name", request.method}, {"arguments", std::move(arguments)}}},
                 0, {.finish = finish});
}

}  // namespace bulkhead::acp
