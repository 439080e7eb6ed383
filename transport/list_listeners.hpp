#pragma once

#include <map>
#include <set>

#include "actors/tenant_group.hpp"
#include "transport/reply_route.hpp"

namespace bulkhead {

/// Those of one connection who hear when a provider changes a list.
class list_listeners {
 public:
  explicit list_listeners(const tenant_context& tenant) : tenant_(tenant) {}

  /// `asked` is a `subscriptions/listen`. In the handshake era there is none, and all is heard.
  /// Throws `failure`.
  void add(std::uint64_t number, const mcp::request* asked, const reply_route& route);

  /// Each of these ends their routes. False if none has that id.
  bool cancel(const json& request_id);
  void remove(std::uint64_t number);
  void end_all();

  /// Whether or not any list has changed.
  void tell_of_all();

  std::size_t size() const { return listeners_.size(); }

 private:
  struct listener {
    json id;  // Null in the handshake era.
    std::set<std::string> lists;
    reply_route route;
  };

  void tell(const std::set<std::string>& changed) const;

  const tenant_context& tenant_;
  std::map<std::uint64_t, listener> listeners_;
  os::subscription watch_;
};

}  // namespace bulkhead
