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

/// Empty if the sandbox is off. It keeps its files in `folder`.
std::optional<confinement> confinement_for(const settings& resolved, const std::string& folder);

}  // namespace bulkhead
