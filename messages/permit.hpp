#pragma once

#include <caf/actor.hpp>
#include <caf/make_message.hpp>
#include <memory>

namespace bulkhead {

/// Sends one message when its last copy is destroyed: handled, dropped with a dead actor's mailbox,
/// or sent to an actor that was dead already. So no crash can leak what it stands for.
class permit {
 public:
  permit() = default;

  template <class Handle, class Message>
  permit(const Handle& owner, Message on_return)
      : note_(std::make_shared<note>(caf::actor_cast<caf::actor>(owner),
                                     caf::make_message(std::move(on_return)))) {
    static_assert(Message::passes_bound);
  }

  explicit operator bool() const { return note_ != nullptr; }

 private:
  struct note {
    note(caf::actor to, caf::message content) : to(std::move(to)), content(std::move(content)) {}
    note(const note&) = delete;
    note& operator=(const note&) = delete;
    ~note() { to->enqueue(nullptr, caf::make_message_id(), std::move(content), nullptr); }

    caf::actor to;
    caf::message content;
  };

  std::shared_ptr<note> note_;
};

}  // namespace bulkhead
