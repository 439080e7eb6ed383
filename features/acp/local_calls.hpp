#pragma once

#include "features/acp/codec.hpp"
#include "transport/connection.hpp"

namespace bulkhead::acp {

/// Runs the agent's file and terminal methods by the path that an MCP client's calls take.
class local_calls {
 public:
  /// Gets the response, never before `start` has returned.
  using continuation = std::function<void(event)>;

  local_calls(os::event_loop& loop, connection& client, const toolbox& tools);

  bool has_method(std::string_view method) const { return schemas_.contains(method); }
  bool has_room() const { return client_.has_room(); }

  /// Params that the method does not know are dropped, since ACP may gain some.
  void start(const event& request, continuation then);

  /// It is answered all the same.
  void cancel(const json& id);

 private:
  os::event_loop& loop_;
  connection& client_;
  std::map<std::string, json, std::less<>> schemas_;  // Of each method's params.
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace bulkhead::acp
