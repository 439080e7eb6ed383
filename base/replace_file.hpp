#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace bulkhead::os {

/// Those who hold a lock on the folder share one draft, so a killed one's is not left behind.
enum class writers { take_turns, may_race };

/// For files of our own: a reader finds the old contents or the new, after a power cut too.
void replace_file(const std::string& path, std::string_view bytes, writers who,
                  mode_t mode = S_IRUSR | S_IWUSR);

}  // namespace bulkhead::os
