#include "base/replace_file.hpp"

#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "base/random_id.hpp"

namespace bulkhead::os {

void replace_file(const std::string& path, std::string_view bytes, writers who, mode_t mode) {
  const std::string folder{folder_of(path)};
  const auto draft =
      who == writers::take_turns ? joined(folder, ".new") : path + '.' + random_token(8);
  ::unlink(draft.c_str());
  try {
    write_synced(draft, bytes);
    checked(::chmod(draft.c_str(), mode), path);
    checked(::rename(draft.c_str(), path.c_str()), path);
  } catch (const std::system_error& error) {
    ::unlink(draft.c_str());  // Or each retry on a full disk would leave another.
    throw std::system_error{error.code(), path};
  }
  sync_path(folder);
}

}  // namespace bulkhead::os
