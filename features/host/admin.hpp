#pragma once

#include "app/admin_page.hpp"
#include "app/part.hpp"
#include "features/host/hosted_tenant.hpp"
#include "transport/http/server.hpp"

namespace bulkhead {

/// `/metrics`, and the pages that other parts have for admins.
class admin_routes final : cli::admin_view {
 public:
  admin_routes(host_commons& host, const http_server& server, cli::part_list parts,
               const registry& grants)
      : host_(host), server_(server), parts_(parts), grants_(grants) {}

  bool covers(std::string_view path) const;
  void answer(const exchange_ptr& exchange, bool is_admin);

 private:
  using continuation = std::function<void(const json&)>;

  void describe(continuation then) override;
  json summary() const override;
  const registry& grants() const override { return grants_; }
  bool call_as_operator(const exchange_ptr& exchange, const std::string& tenant,
                        const std::string& tool, json arguments) override;

  const cli::admin_page* page_at(std::string_view path) const;
  /// Goes on with the overview, which lacks the numbers of jobs if the store did not answer.
  void survey(continuation then);
  json overview(const usage_by_tenant* usage) const;
  void add_jobs(json seen, std::optional<job_state> state, continuation then);
  /// Keeps a question to the store open until it is answered.
  template <class Answer, class Ask>
  void await(Ask ask, std::function<void(const Answer*)> then);

  host_commons& host_;
  const http_server& server_;
  const cli::part_list parts_;
  const registry& grants_;
  const steady_clock::time_point started_at_ = steady_clock::now();
  std::list<os::subscription> questions_;
};

}  // namespace bulkhead
