#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "messages/call_ticket.hpp"

namespace bulkhead {

/// A connection's way to its session actor, whichever that is after any number of restarts.
/// Calls that arrive between two are held for the next. For the loop's thread only.
class session_seat {
 public:
  using delivery = std::function<void(std::shared_ptr<call_ticket>)>;

  void submit(std::shared_ptr<call_ticket> ticket) {
    if (deliver_) return deliver_(std::move(ticket));
    held_.push_back(std::move(ticket));
  }

  /// Pass nothing to leave the seat empty.
  void occupy(delivery deliver) {
    deliver_ = std::move(deliver);
    if (!deliver_) return;
    for (auto& ticket : held_) deliver_(std::move(ticket));
    held_.clear();
  }

 private:
  delivery deliver_;
  std::vector<std::shared_ptr<call_ticket>> held_;  // Bounded by the connection.
};

}  // namespace bulkhead
