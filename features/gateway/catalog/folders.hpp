#pragma once

/// The gateway's places in the state folder.

#include "storage/state_folder.hpp"

namespace bulkhead {

/// Checked copies of outside servers' packages, each named by its hash.
inline std::string packages_in(const state_folder& state) {
  return state.root() + "/packages";
}

inline std::string upstream_sandboxes_in(const state_folder& state) {
  return state.root() + "/upstreams";
}

inline std::string upstream_sandbox_in(const state_folder& state, const std::string& revision,
                                       const std::string& tenant) {
  return upstream_sandboxes_in(state) + '/' + revision + '/' + tenant;
}

inline std::string servers_in(const state_folder& state) {
  return state.root() + "/servers";
}

/// What belongs to a server's name, and so outlasts each of its revisions.
struct server_folder {
  server_folder(const state_folder& state, const std::string& name)
      : top(servers_in(state) + '/' + name) {}

  /// Its packages, each named by its hash.
  std::filesystem::path installed() const { return top / "installed"; }
  std::filesystem::path secrets() const { return top / "secrets"; }
  std::filesystem::path login() const { return top / "login"; }
  std::filesystem::path data() const { return top / "data"; }
  /// One person's workspaces share theirs. No tenant's id has a dot.
  std::filesystem::path data_of(const std::optional<std::string>& tenant) const {
    return data() / tenant.value_or("own.workspaces");
  }

  std::filesystem::path top;
};

}  // namespace bulkhead
