#pragma once

#include "changes/recording/recorder.hpp"
#include "tools/files/disk/roots.hpp"

namespace bulkhead::os {

/// Tells the root's recorder, if it has one. Hold the result until the change is made.
[[nodiscard]] inline changes::recorder::watch about_to(changes::intent wanted, const root& within,
                                                       const std::string& path) {
  return within.recorder != nullptr ? within.recorder->about_to(wanted, within.absolute(path))
                                    : changes::recorder::watch{};
}

[[nodiscard]] inline changes::recorder::watch about_to_move(const rooted_path& from,
                                                            const rooted_path& to) {
  auto* recorder = to.root.recorder;
  return recorder != nullptr
             ? recorder->about_to_move(from.root.absolute(from.path), to.root.absolute(to.path))
             : changes::recorder::watch{};
}

inline rooted_path recorded_by(changes::recorder* recorder, rooted_path entry) {
  entry.root.recorder = recorder;
  return entry;
}

}  // namespace bulkhead::os
