#pragma once

#include "features/host/hosted_tenant.hpp"

namespace bulkhead {

/// `/t/NAME/files/PATH`. Each transfer has a thread while it lasts.
class file_routes {
 public:
  explicit file_routes(loop_commons& home) : home_(home) {}

  /// For a request whose sender has been admitted. `path` is as it stands in the URL.
  void answer(const exchange_ptr& exchange, hosted_tenant& tenant, std::string_view path);

 private:
  loop_commons& home_;
  host_commons& host_ = home_.host;
  os::offloader transfers_{home_.loop.events, host_.transfer_threads};
};

}  // namespace bulkhead
