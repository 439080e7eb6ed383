#pragma once

/// What a subcommand does first: it takes on its settings and its user.

#include <string>

#include "base/user.hpp"
#include "config/launching.hpp"

namespace bulkhead::cli {

void become_chosen_user(const settings& chosen, os::user_change extent);

/// For commands that only look: root would leave files there that its owner cannot open.
void require_own_state_folder(const settings& chosen);

/// `more` is for what the settings of one workspace do not count.
void make_room_for_descriptors(const settings& chosen, std::size_t more = 0);

/// Reads the settings, and becomes the user that they name.
settings adopt_settings(const settings_flags& flags);

/// The same, for a command that has no workspace. A root or a secret that has gone is no obstacle.
settings settings_for_state(settings_flags flags);

inline std::string installed_keeper() {
  return installed_helper("bulkhead-keeper");
}

}  // namespace bulkhead::cli
