#include "sandbox/file_kinds.hpp"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/refused_change.hpp"

namespace bulkhead::os {

bool is_named(std::string_view name, std::string_view wanted) {
  return name.size() == wanted.size() &&
         ::strncasecmp(name.data(), wanted.data(), name.size()) == 0;
}

mode_t mode_of(const std::string& path) {
  struct stat status {};
  if (::lstat(path.c_str(), &status) == 0) return status.st_mode;
  if (errno != ENOENT && errno != ENOTDIR) throw_errno(path);
  return 0;
}

void require_not_closed(const std::string& path, int wanted) {
  if (::faccessat(AT_FDCWD, path.c_str(), wanted, AT_EACCESS) == 0 || errno != EACCES) return;
  auto closed = path;
  struct stat status {};
  while (!closed.empty() && ::lstat(closed.c_str(), &status) != 0)
    closed.resize(folder_of(closed).size());
  const mode_t usual = S_ISDIR(status.st_mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
  if (status.st_uid == ::geteuid() && (status.st_mode & usual) != usual)
    throw refused_change{closed, refused_change::cause::closed_by_mode};
}

bool is_git_folder(std::string_view folder) {
  return is_named(name_in_folder(folder), ".git") ||
         (mode_of(joined(folder, "objects")) != 0 && mode_of(joined(folder, "refs")) != 0);
}

bool is_git_settings_file(std::string_view path) {
  const auto name = name_in_folder(path);
  return is_named(name, "config.worktree") ||
         (is_named(name, "config") && is_git_folder(folder_of(path)));
}

}  // namespace bulkhead::os
