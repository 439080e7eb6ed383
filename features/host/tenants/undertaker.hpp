#pragma once

#include "features/host/loops/tenant_loops.hpp"
#include "features/host/tenants/tenant_book.hpp"

namespace bulkhead {

/// Ends the jobs of deleted tenants, and then removes their files. Their records go last, so the
/// next host finishes whatever this one does not.
class undertaker {
 public:
  undertaker(host_commons& host, const host_setup& setup, tenant_loops& loops,
             const tenant_book& book)
      : host_(host), setup_(setup), loops_(loops), book_(book) {}

  /// `then` is called once no job is left, and `leaving` has answered its last request.
  void bury(
      tenant_record record, std::weak_ptr<hosted_tenant> leaving = {},
      std::function<void()> then = [] {});

 private:
  struct burial {
    tenant_record record;
    std::weak_ptr<hosted_tenant> leaving;
    std::function<void()> then;
    os::subscription next_step;
    std::optional<connection> canceller;
    milliseconds pause{5};
  };
  using place = std::list<burial>::iterator;

  void end_jobs(place dead);
  void cancel(burial& dead, const std::vector<job>& jobs);
  void try_later(place dead);
  void remove_files();

  host_commons& host_;
  const host_setup& setup_;
  tenant_loops& loops_;
  const tenant_book& book_;
  std::list<burial> burials_;
  std::vector<tenant_record> jobless_;
  bool is_removing_ = false;
  os::worker_pool thread_{1};
  os::offloader remover_{host_.actors.loop, thread_};
};

}  // namespace bulkhead
