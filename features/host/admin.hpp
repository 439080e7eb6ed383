#pragma once

#include "app/admin_page.hpp"
#include "app/part.hpp"
#include "features/host/loops/tenant_loops.hpp"
#include "transport/http/server.hpp"

namespace bulkhead {

/// `/metrics`, and the pages that other parts have for admins.
class admin_routes final : cli::admin_view {
 public:
  admin_routes(host_commons& host, const host_setup& setup, const tenant_loops& loops,
               const http_server& server);

  bool covers(std::string_view path) const {
    return path == "/metrics" || site_at(path) != sites_.end();
  }
  void answer(const exchange_ptr& exchange, const std::optional<std::string>& admin);

 private:
  using site_map = std::map<std::string_view, std::unique_ptr<cli::admin_site>>;

  std::vector<cli::workspace_figures> workspaces(
      const std::optional<std::string>& name) const override;
  void describe(const std::string& tenant, std::function<void(const json&)> then) override;
  void call_as_operator(const exchange_ptr& exchange, const cli::workspace_figures& in,
                        const std::string& tool, json arguments) override;
  std::shared_ptr<const settings> own_settings() const override {
    return std::make_shared<settings>(setup_.top_level);
  }

  site_map::const_iterator site_at(std::string_view path) const;
  /// `tenants` has the fields of those that are to be shown.
  json overview(json tenants, const call_metrics& calls, bool store_answers) const;
  call_metrics times_of_all() const;
  void answer_with_metrics(const exchange_ptr& exchange);
  /// Keeps a question to the store open until it is answered.
  template <class Answer, class Ask>
  void await(Ask ask, std::function<void(const Answer*)> then);

  host_commons& host_;
  const host_setup& setup_;
  const tenant_loops& loops_;
  const http_server& server_;
  const steady_clock::time_point started_at_ = steady_clock::now();
  std::list<os::subscription> questions_;
  site_map sites_;
};

}  // namespace bulkhead
