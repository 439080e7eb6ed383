#pragma once

#include <functional>
#include <string>

#include "base/file_watcher.hpp"

namespace bulkhead::os {

/// Calls back, on the loop, whenever the file at `path` has been opened for writing, and sometimes
/// for nothing. It goes on if the file is deleted or replaced. While there is no file, or no watch
/// to be had, it calls back each second. For the loop's thread.
[[nodiscard]] subscription listen_to_doorbell(event_loop& loop, file_watcher& watcher,
                                              std::string path, std::function<void()> callback);

}  // namespace bulkhead::os
