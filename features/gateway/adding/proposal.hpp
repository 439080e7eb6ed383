#pragma once

#include "features/gateway/adding/staging_folder.hpp"
#include "features/gateway/adding/wish.hpp"
#include "features/gateway/commands/commands.hpp"

namespace bulkhead::cli {

/// A server that is installed, pinned and checked, and waits for the user's yes. The catalog knows
/// nothing of it yet.
struct proposal {
  server_wish wish;  // With the policy that is to be approved.
  std::unique_ptr<staging_folder> staging;
  manifest definition;  // Its package's folder is where that will be.
  std::vector<std::string> warnings;
  bool uses_login = false;
  bool switches_execution_on = false;
  std::set<std::string>
      also_switched_on;  // Approved servers that the switch has kept from running.
  bool ends_quarantine = false;
  std::optional<std::string> new_login_issuer;  // Its tokens are in the staging folder.

  struct predecessor {
    revision record;
    manifest definition;
  };
  std::optional<predecessor> replaces;

  /// Of all that a yes would approve.
  std::string hash() const;
  bool changes_nothing() const;
};

/// Runs the server's code, in a sandbox. `can_log_in` if the user is there. Throws `failure`, as do
/// the next two.
proposal propose(server_wish wish, const catalog_context& context, bool can_log_in,
                 const std::stop_token& stop);

/// Takes every step that an operator would, with the same approvals and audit events.
revision enact(const proposal& agreed, const catalog_context& context, const std::string& reason);

/// Running servers hear of it too.
void audit_login(const catalog_context& context, const std::string& name, const http::url& server,
                 const std::string& issuer);

/// Withdraws every revision of that name, and deletes its packages and its login. Returns their
/// ids.
std::vector<std::string> withdraw(const std::string& name, const catalog_context& context,
                                  const std::string& reason);

}  // namespace bulkhead::cli
