#pragma once

#include "features/host/hosted_tenant.hpp"

namespace bulkhead {

/// `/t/NAME/files/PATH`. Each transfer has a thread while it lasts.
class file_routes {
 public:
  explicit file_routes(host_commons& host) : host_(host) {}

  /// For a request whose sender has been admitted. `path` is as it stands in the URL.
  void answer(const exchange_ptr& exchange, hosted_tenant& tenant, std::string_view path);

 private:
  static constexpr std::size_t max_transfers = 256;

  host_commons& host_;
  std::size_t under_way_ = 0;
  os::worker_pool threads_{max_transfers};
  os::offloader transfers_{host_.actors.loop, threads_};
};

}  // namespace bulkhead
