#pragma once

#include "app/admin_page.hpp"
#include "app/server.hpp"

namespace bulkhead::console {

/// One person's workspaces, as their state folder has them. No server need run there, and this is
/// none: it starts no job. Each goes by its id.
class own_workspaces final : public cli::admin_view {
 public:
  own_workspaces(cli::server_base& server, cli::opened_state& opened, cli::part_list parts,
                 settings_flags flags);

  std::vector<cli::workspace_figures> workspaces(
      const std::optional<std::string>& name) const override;
  void describe(const std::string& tenant, std::function<void(const json&)> then) override;
  void call_as_operator(const exchange_ptr& exchange, const cli::workspace_figures& in,
                        const std::string& tool, json arguments) override;
  /// As the file is now.
  std::shared_ptr<const settings> own_settings() const override;

 private:
  std::vector<std::string> roots_of(const std::string& id) const;
  settings settings_for(const std::string& id) const;

  cli::server_base& server_;
  const settings_flags flags_;
  const std::filesystem::path start_folder_ = std::filesystem::current_path();
  mutable std::map<std::string, std::string> first_roots_;  // By id, which is a hash of that.
};

}  // namespace bulkhead::console
