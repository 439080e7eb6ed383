#include "sandbox/own_files.hpp"

#include <unistd.h>

#include "base/descriptor.hpp"
#include "base/path.hpp"

namespace bulkhead::os {

bool visit_tree(int folder, const std::string& name, const entry_visitor& visit, mode_t needed,
                int levels_left) {
  struct stat status {};
  if (::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return true;
  const bool enters = S_ISDIR(status.st_mode) && levels_left > 0;
  bool is_whole = enters || !S_ISDIR(status.st_mode);
  if (const descriptor inner{
          enters ? ::openat(folder, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                 : -1}) {
    const auto path = path_of(inner.get());
    const bool is_closed = (status.st_mode & needed) != needed;
    if (is_closed) ::chmod(path.c_str(), status.st_mode | needed);
    for (const auto& each : names_in(path))
      is_whole &= visit_tree(inner.get(), each, visit, needed, levels_left - 1);
    if (is_closed) ::chmod(path.c_str(), status.st_mode);
  }
  visit(folder, name, status);
  return is_whole;
}

std::optional<record> read_note(const std::string& path) try {
  const auto bytes = read_if_exists(path).value_or("");
  std::string_view rest = bytes;
  return record::take(rest);
} catch (const record::malformed&) {
  return std::nullopt;
}

void try_writing(const std::string& path, std::string_view bytes) {
  const descriptor file{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  if (::write(file.get(), bytes.data(), bytes.size()) >= 0) {
    [[maybe_unused]] const auto cut = ::ftruncate(file.get(), static_cast<off_t>(bytes.size()));
  }
}

}  // namespace bulkhead::os
