#include "actors/mailbox.hpp"

namespace bulkhead {

bool mailbox::try_reserve() {
  for (auto depth = depth_.load(); depth < capacity_;) {
    if (depth_.compare_exchange_weak(depth, depth + 1)) return true;
  }
  return false;
}

os::subscription mailbox::keep_place() {
  ++depth_;
  return {&depth_, [](std::atomic<std::size_t>* depth) { --*depth; }};
}

void mailbox::enqueue(caf::mailbox_element_ptr message, caf::execution_unit* /*unit*/) {
  if (loop.is_current()) return event_based_actor::enqueue(std::move(message), nullptr);
  loop.post([this, alive = caf::strong_actor_ptr{ctrl()},
             held = std::make_shared<caf::mailbox_element_ptr>(std::move(message))] {
    event_based_actor::enqueue(std::move(*held), nullptr);
  });
}

caf::invoke_message_result mailbox::consume(caf::mailbox_element& message) {
  if (message.mid.is_request()) --depth_;
  return event_based_actor::consume(message);
}

caf::message_id offer_id() {
  auto id = caf::make_message_id(1);
  id.mark_as_answered();
  return id;
}

void kill(const caf::actor_addr& victim, caf::exit_reason reason) {
  if (const auto handle = caf::actor_cast<caf::actor>(victim))
    caf::anon_send<caf::message_priority::high>(handle, caf::exit_msg{{}, reason});
}

void report_progress(const call_ticket& ticket, json fields) {
  std::ignore = offer(caf::actor_cast<router_actor>(ticket.router),
                      call_progressed{ticket.id, std::move(fields)});
}

}  // namespace bulkhead
