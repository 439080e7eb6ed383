#pragma once

/// The bounded mailbox, and the ways to send to one.

#include <atomic>

#include "base/event_loop.hpp"
#include "messages/interfaces.hpp"

namespace bulkhead {

/// CAF's side of every actor. It lives on one loop, and only that loop's thread touches its queue.
/// The queue holds at most `capacity` messages that bring new work, and any number that pass.
class mailbox : public caf::event_based_actor {
 public:
  mailbox(caf::actor_config& config, os::event_loop& loop, std::size_t capacity)
      : event_based_actor(config), loop(loop), capacity_(capacity) {}

  /// Takes a place for one request, which must follow. False if it is full. Any thread may ask.
  bool try_reserve();
  /// For a request that was taken out and must wait: it counts for as long as this is held.
  [[nodiscard]] os::subscription keep_place();
  mailbox_load load() const { return {depth_, capacity_}; }

  using event_based_actor::enqueue;
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit* unit) override;
  caf::invoke_message_result consume(caf::mailbox_element& message) override;

  os::event_loop& loop;

 private:
  const std::size_t capacity_;
  std::atomic<std::size_t> depth_ = 0;
};

template <class Handle>
mailbox& mailbox_of(const Handle& actor) {
  return *static_cast<mailbox*>(caf::actor_cast<caf::abstract_actor*>(actor));
}

/// A request to which no response is due.
caf::message_id offer_id();

/// Sends new work. False if the mailbox is full, and then the message is left as it was.
template <class Handle, class Message>
[[nodiscard]] bool offer(const Handle& to, Message&& message) {
  static_assert(caf::response_type<typename Handle::signatures, std::decay_t<Message>>::valid);
  auto& box = mailbox_of(to);
  if (!box.try_reserve()) return false;
  box.enqueue(caf::make_mailbox_element(nullptr, offer_id(), {}, std::forward<Message>(message)),
              nullptr);
  return true;
}

/// Sends what is never refused.
template <class Handle, class Message>
void notify(const Handle& to, Message message) {
  static_assert(Message::passes_bound);
  caf::anon_send(to, std::move(message));
}

/// The same, ahead of what is waiting.
template <class Handle, class Message>
void interrupt(const Handle& to, Message message) {
  static_assert(Message::passes_bound);
  caf::anon_send<caf::message_priority::high>(to, std::move(message));
}

/// Ends an actor ahead of whatever is in its mailbox.
void kill(const caf::actor_addr& victim, caf::exit_reason reason = caf::exit_reason::kill);

/// Progress that finds no room is dropped.
void report_progress(const call_ticket& ticket, json fields);

}  // namespace bulkhead
