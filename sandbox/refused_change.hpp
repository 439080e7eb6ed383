#pragma once

#include <string>

namespace bulkhead::os {

/// What the sandbox would not do, and why. It is thrown.
struct refused_change {
  enum class cause {
    out_of_reach,
    read_only,
    only_in_place,
    other_work_tree,
    pinned,
    project_settings,
    left_out_of_checkout,
    git_hook,
    git_setting,
    set_user_id,
    scratch_is_full,
    only_by_copying,  // Each file of the folder must be judged, which `mv` brings about by itself.
    network,
    outside_socket,
    outside_service,
    own_loopback,  // Not refused, but what was meant may be a service of the machine.
    sockets_unavailable,
    foreign_program,
  };

  std::string path;
  cause why;
  std::string detail;  // The git setting's name, or what the user would have to allow.
};

}  // namespace bulkhead::os
