#pragma once

#include <map>
#include <set>

#include "features/gateway/gateway.hpp"
#include "transport/reply_route.hpp"

namespace bulkhead {

/// Those of one connection who hear when the catalog changes a list. For the loop's thread only.
class list_listeners {
 public:
  list_listeners(gateway& source, const workspace& place) : source_(source), place_(place) {}

  /// `asked` is a `subscriptions/listen`. In the handshake era there is none, and all is heard.
  /// Throws `failure`.
  void add(std::uint64_t number, const mcp::request* asked, const reply_route& route);

  /// Each of these ends their routes. False if none has that id.
  bool cancel(const json& request_id);
  void remove(std::uint64_t number);
  void end_all();

  /// Whether or not the catalog has changed.
  void tell_of_all();

  std::size_t size() const { return listeners_.size(); }

 private:
  struct listener {
    json id;  // Null in the handshake era.
    std::set<std::string> lists;
    reply_route route;
  };

  void look_again();
  void tell(const std::set<std::string>& changed) const;

  gateway& source_;
  const workspace& place_;
  std::map<std::uint64_t, listener> listeners_;
  std::shared_ptr<const catalog_view> seen_;
  os::subscription watch_;
};

}  // namespace bulkhead
