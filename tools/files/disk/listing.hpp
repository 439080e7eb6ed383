#pragma once

#include <sys/stat.h>

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::os {

enum class entry_type { file, directory, symlink, other };

entry_type type_of(mode_t mode);
std::string_view name_of(entry_type type);

struct listed_entry {
  std::string name;
  entry_type type;
};

struct listing {
  std::vector<listed_entry> entries;  // In the order of their names' bytes.
  bool has_more = false;
  bool has_git = false;  // These two tell of the whole folder, and spare a walk two lookups.
  bool has_gitignore = false;
};

/// The first `limit` entries that are not before `from`, in memory that depends on `limit` alone.
/// Throws `std::system_error`.
listing list_folder(int folder, std::string_view from, std::size_t limit,
                    const std::stop_token& stop);

}  // namespace bulkhead::os
