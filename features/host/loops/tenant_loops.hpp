#pragma once

#include "base/loop_visit.hpp"
#include "features/host/loops/tenant_loop.hpp"

namespace bulkhead {

/// The loops that a host's tenants are spread over, each with a thread. A connection follows its
/// requests from one to another.
///
/// This is for the main loop's thread, which *visits* them: it waits while a loop runs its action.
/// So they never wait for it.
class tenant_loops {
 public:
  /// The server must be closed before this goes.
  tenant_loops(host_commons& host, const host_setup& setup, http_server& server);
  tenant_loops(const tenant_loops&) = delete;
  tenant_loops& operator=(const tenant_loops&) = delete;
  ~tenant_loops();

  /// Passes a request that the main loop has on and gives true, if it is for a tenant.
  bool pass_on(http_exchange& exchange) const;

  /// The action is given a `tenant_loop`: that of this number, or each in turn.
  template <class Action>
  auto visit(std::size_t number, Action action) const {
    const auto& one = loops_.at(number);
    return os::visit(*one.events, [&] { return action(*one.tenants); });
  }
  template <class Action>
  void visit_each(Action action) const {
    for (std::size_t number = 0; number < loops_.size(); ++number) visit(number, action);
  }
  template <class Action>
  auto visit_loop_of(std::string_view tenant, Action action) const {
    return visit(host_.directory.loop_of(tenant), std::move(action));
  }

  /// Goes on once all the calls that have been booked are in their ledgers.
  void after_bookings(std::function<void()> then) {
    bookings_.run([] {}, [then = std::move(then)](const auto&) { then(); });
  }

 private:
  struct running_loop {
    os::event_loop* events;
    socket_pool* connections;
    std::unique_ptr<tenant_loop> tenants;
  };

  /// Any loop may call it. `here` is empty for the main one.
  bool pass_on(http_exchange& exchange, const host_rules& rules,
               std::optional<std::size_t> here) const;
  void shed_sessions() const;

  host_commons& host_;
  const host_setup& setup_;
  socket_pool& main_connections_;
  std::vector<running_loop> loops_;
  os::offloader bookings_{host_.actors.loop, host_.booking_thread};
  const std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

}  // namespace bulkhead
