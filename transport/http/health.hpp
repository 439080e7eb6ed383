#pragma once

#include "actors/runtime.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

/// `/healthz`: the loop runs. `/readyz`: so does the store, it takes writes, and we are not
/// stopping.
class health_routes {
 public:
  explicit health_routes(runtime& actors) : actors_(actors) {}

  /// False if the request is for another path.
  bool answer(const exchange_ptr& exchange);

  bool is_draining = false;

 private:
  void ask_store();
  void answer_all(const char* trouble);

  runtime& actors_;
  std::vector<exchange_ptr> waiting_;  // Anybody may ask, so all share one question to the store.
  os::subscription question_;
  os::subscription patience_;
};

}  // namespace bulkhead
