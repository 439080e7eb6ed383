#pragma once

/// From the folders that the settings name to the real ones, and who may reach which.

#include "config/settings.hpp"

namespace bulkhead {

/// Fills in the default folders and makes all of them canonical. Throws `settings_error`.
/// A step of its own, since the answer depends on which user the process has become.
void resolve_folders(settings& chosen);
/// The same, with no default root.
void resolve_named_folders(settings& chosen);

/// As it is written, and then with one link after another resolved.
std::vector<std::filesystem::path> spellings_of(std::filesystem::path path);

/// $HOME, as sandboxed commands have it.
std::string commands_home(const settings& chosen);

/// The folders that have been roots of the user's own sandboxes.
std::vector<std::string> known_roots(const std::filesystem::path& state_dir);
void remember_roots(const settings& resolved);

/// Empty if the sandbox is off. It keeps its files in `folder`.
std::optional<confinement> confinement_for(const settings& resolved, const std::string& folder);

}  // namespace bulkhead
