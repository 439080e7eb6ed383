#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace bulkhead::os {

/// For files of our own: a reader finds the old contents or the new, after a power cut too. It
/// takes no lock, and of two writers the later wins.
void replace_file(const std::string& path, std::string_view bytes, mode_t mode = S_IRUSR | S_IWUSR);

}  // namespace bulkhead::os
