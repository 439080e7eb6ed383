#include "features/host/loops/tenant_loops.hpp"

#include <pthread.h>

#include <queue>

#include "features/host/routing.hpp"

namespace bulkhead {
namespace {

/// The greatest is the next to lose a session.
struct session_holder {
  std::size_t sessions;
  steady_clock::duration unused_for;
  std::string name;

  bool operator<(const session_holder& other) const {
    return sessions != other.sessions ? sessions < other.sessions : unused_for < other.unused_for;
  }
};

}  // namespace

tenant_loops::tenant_loops(host_commons& host, const host_setup& setup, http_server& server)
    : host_(host), setup_(setup), main_connections_(server.own_pool()) {
  const auto ask_for_shedding = [this, &main = host.actors.loop, alive = std::weak_ptr{alive_}] {
    main.post([this, alive] {
      if (!alive.expired()) shed_sessions();
    });
  };
  for (std::size_t number = 0; number < host.directory.loop_count(); ++number) {
    auto& loop = host.actors.add_loop();
    const auto pass_on_from_there = [this, number](http_exchange& exchange,
                                                   const host_rules& rules) {
      return pass_on(exchange, rules, number);
    };
    auto tenants = std::make_unique<tenant_loop>(
        host, loop, tenant_loop::neighbours{pass_on_from_there, ask_for_shedding});
    auto& connections = server.add_pool(
        loop.events, [&there = *tenants](const exchange_ptr& exchange) { there.handle(exchange); });
    loops_.push_back({&loop.events, &connections, std::move(tenants)});
    loop.events.post([name = "loop-" + std::to_string(number)] {
      ::pthread_setname_np(::pthread_self(), name.c_str());
    });
  }
}

tenant_loops::~tenant_loops() {
  for (auto& each : loops_) os::visit(*each.events, [&] { each.tenants.reset(); });
}

bool tenant_loops::pass_on(http_exchange& exchange) const {
  return pass_on(exchange, setup_.rules, std::nullopt);
}

bool tenant_loops::pass_on(http_exchange& exchange, const host_rules& rules,
                           std::optional<std::size_t> here) const {
  const auto there = loop_for(exchange.request, rules, host_.directory);
  if (there != here) exchange.pass_to(there ? *loops_.at(*there).connections : main_connections_);
  return there != here;
}

/// Clients seldom end their sessions, so the tenant that has the most loses its longest unused.
void tenant_loops::shed_sessions() const {
  std::priority_queue<session_holder> holders;
  std::size_t count = 0;
  visit_each([&, now = steady_clock::now()](tenant_loop& loop) {
    loop.note_sessions_counted();
    for (const auto& [name, tenant] : loop.tenants()) {
      if (tenant->sessions() > 0) holders.push({tenant->sessions(), now - tenant->used_at(), name});
      count += tenant->sessions();
    }
  });
  std::vector<std::string> losers;
  for (; count > setup_.rules.max_sessions; --count) {
    auto largest = holders.top();
    holders.pop();
    losers.push_back(largest.name);
    --largest.sessions;
    holders.push(std::move(largest));
  }
  visit_each([&](const tenant_loop& loop) {
    for (const auto& name : losers) {
      if (auto* tenant = loop.find(name)) tenant->end_longest_unused_session();
    }
  });
  visit_each([](tenant_loop& loop) { loop.note_sessions_shed(); });
}

}  // namespace bulkhead
