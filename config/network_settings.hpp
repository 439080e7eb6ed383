#pragma once

/// The keys that say where a sandbox's commands may connect, and with which secrets.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "config/secret.hpp"
#include "messages/network_access.hpp"

namespace bulkhead {

class settings_table;

struct credential_settings {
  bulkhead::secret secret;
  std::vector<std::string> hosts;

  bool operator==(const credential_settings&) const = default;
};

struct network_settings {
  bool reaches_all_public = false;
  std::vector<std::string> hosts;
  std::map<std::string, credential_settings> credentials;

  bool operator==(const network_settings&) const = default;
};

/// Throws `std::runtime_error`, whose message follows the name of the secret.
void require_fit_credential(const std::string& value);

/// `network` and `hosts`.
void read_hosts(settings_table& table, network_settings& network);
/// Those and `credentials`.
void read_network(settings_table& table, network_settings& network, bool reads_secrets);

/// What commands find in the variable of that credential. It tells nothing but the secret's size.
std::string stand_in_for(const std::string& name, const credential_settings& given);

/// With the proxy, the authorities and the ssh agent that this process's variables name.
network_access network_access_for(const network_settings& network, bool is_personal);

/// Those of its variables that are set. Some clients pass on only what their entry lists.
std::set<std::string> network_variables_in_use();

/// A few words for an agent or an operator, as in "with every public host".
std::string summary_of(const network_settings& network);

}  // namespace bulkhead
