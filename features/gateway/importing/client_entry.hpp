#pragma once

#include "app/clients.hpp"
#include "features/gateway/adding/wish.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead::cli {

/// One server in a client's settings.
struct client_entry {
  std::filesystem::path file;
  key_path table;  // Of the servers.
  std::string name;
  json fields;
  bool is_of_project = false;  // So it may have come with a clone, and not from the user.
  bool is_switched_off = false;
  std::vector<std::string> denied_tools;
};

/// All but Bulkhead's own, from those of the files that exist. Throws `settings_error`.
std::vector<client_entry> entries_in(const std::vector<std::filesystem::path>& files,
                                     const client& of);

/// Throws `usage_error`, which says why it cannot be imported.
server_wish wish_from(const client_entry& entry, const client& of, const state_folder& state);

}  // namespace bulkhead::cli
