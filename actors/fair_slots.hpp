#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <string>

#include "actors/permit.hpp"
#include "messages/runtime_report.hpp"

namespace bulkhead {

/// The slots of a whole host. One that comes free goes to the waiting tenant that holds the fewest,
/// and the last quarter is kept for tenants that hold none. For the loop's thread only.
/// Each tenant's own slots bound how many it can have waiting here.
class fair_slots {
 public:
  using grant = std::function<void(permit)>;

  void set_capacity(std::size_t slots);

  /// Callers are numbered in the order of their arrival. `then` may run at once. This object must
  /// outlive the permit.
  void request(const std::string& tenant, std::uint64_t caller, grant then);
  /// Harmless if that caller is not waiting.
  void withdraw(const std::string& tenant, std::uint64_t caller);

  call_counts counts() const;
  std::size_t waiting(const std::string& tenant) const;

 private:
  struct share {
    std::size_t held = 0;
    std::deque<std::pair<std::uint64_t, grant>> waiting;
  };

  void hand_out();

  std::size_t capacity_ = std::numeric_limits<std::size_t>::max();
  std::size_t taken_ = 0;
  std::map<std::string, share> shares_;  // Of those that hold or wait.
  bool is_handing_out_ = false;
};

}  // namespace bulkhead
