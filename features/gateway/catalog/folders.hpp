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

}  // namespace bulkhead
