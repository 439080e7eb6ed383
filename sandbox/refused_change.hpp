#pragma once

#include <string>

namespace bulkhead::os {

/// Where a command may not write, until something has been deleted.
enum class full_space { none, scratch, whole_share };

/// What the sandbox would not do, and why. It is thrown.
struct refused_change {
  enum class cause {
    out_of_reach,
    read_only,
    only_in_place,
    other_work_tree,
    pinned,
    project_settings,
    linked_settings,
    shipped_settings,  // In a package that was to be moved out from among the others.
    left_out_of_checkout,
    kept_in_checkout,
    git_hook,
    git_setting,
    left_out_of_copy,
    closed_by_mode,  // It could hold git settings, which the guard must see.
    set_user_id,
    scratch_is_full,
    share_is_full,
    only_by_copying,  // Each file of the folder must be judged, which `mv` brings about by itself.
    outside_socket,
    datagram,
    unnamed_host,     // The detail is not empty if the user has said no.
    private_address,  // The detail is the name that led there.
    outside_service,  // Of the machine's own loopback.
    host_failed,      // It is allowed, and the detail says what the gate could not do.
    own_service,      // No refusal: what was taken for an outside service is now inside.
    sockets_unavailable,
    foreign_program,
    too_many_git_settings,
  };

  std::string path;
  cause why;
  std::string detail;  // The git setting's name, or what the user would have to allow.
};

}  // namespace bulkhead::os
