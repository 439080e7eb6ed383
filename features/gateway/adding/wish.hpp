#pragma once

#include <set>

#include "features/gateway/adding/source.hpp"
#include "features/gateway/catalog/revision.hpp"

namespace bulkhead::cli {

/// The server that a user wants, before anything is installed.
struct server_wish {
  std::string name;
  server_source source;
  std::string program;  // Which of the source's. Empty for its usual one.
  std::vector<std::string> args;
  std::vector<std::string> install_hosts;  // Beside the registry.
  bool skips_scripts = false;              // Those that npm packages run as they are installed.
  upstream_policy policy;
  std::set<std::string> held_secrets;  // These never become credentials.
  std::string runtime;                 // The read root that is there only for Node or Python.

  // Not stored.
  std::optional<manifest> installed;        // Set if only its reach or its arguments are to change.
  variable_map secrets_to_move;             // Into files of the state folder.
  std::vector<std::string> tools_to_block;  // Patterns, for once its tools are known.
  bool is_tried_with_reach = false;
};

/// It may use all that it lists, and reach nothing. Throws `usage_error` for a bad name.
server_wish new_wish(const std::string& name, server_source source);

/// What led to that revision, or for one that was discovered by hand, would have.
server_wish wish_behind(const registry::transaction& view, const revision& record);
void remember_wish(registry::transaction& change, const std::string& revision_id,
                   const server_wish& wish);

/// The one that serves under that name, or would but for a quarantine.
std::optional<revision> revision_in_use(const registry::transaction& view, const std::string& name);

}  // namespace bulkhead::cli
