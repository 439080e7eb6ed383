#include "base/untrusted_tree.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/path.hpp"
#include "base/time.hpp"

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

descriptor make_way(int top, std::string_view path) {
  auto folder = duplicate(top);
  while (!path.empty()) {
    const std::string name{take_name(path)};
    if (name.empty()) continue;
    const auto open = [&] {
      return open_without_links(folder.get(), name, O_PATH | O_DIRECTORY, 0);
    };
    auto next = open();
    if (!next) {
      if (errno != ENOENT) move_aside(folder.get(), name);
      ::mkdirat(folder.get(), name.c_str(), 0755);
      if (!(next = open())) throw_errno(name);
    }
    // It may be where something was mounted before, or a command may have closed it.
    if (struct stat status{};
        ::fstat(next.get(), &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
      ::chmod(path_of(next.get()).c_str(), 0755);
    folder = std::move(next);
  }
  return folder;
}

void move_aside(int folder, const std::string& name) {
  struct stat status {};
  if (::fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return;
  const auto aside =
      name + ".replaced-" + std::to_string(wall_clock_now().time_since_epoch().count());
  S_ISLNK(status.st_mode)
  ? ::unlinkat(folder, name.c_str(), 0)
  : ::renameat2(folder, name.c_str(), folder, aside.c_str(), RENAME_NOREPLACE);
}

void remove_entry(int folder, const std::string& name, const struct stat& status) {
  ::unlinkat(folder, name.c_str(), S_ISDIR(status.st_mode) ? AT_REMOVEDIR : 0);
}

void remove_tree(const std::string& path) {
  for (bool goes_on = true; goes_on && !visit_tree(AT_FDCWD, path, remove_entry, S_IRWXU);) {
    // What was too deep is lifted to the top.
    goes_on = false;
    const auto lift = [&](int folder, const std::string& name, const struct stat& status) {
      const descriptor entry{
          ::openat(folder, name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
      if (!entry || folder == AT_FDCWD) return;
      ::chmod(path_of(entry.get()).c_str(), S_IRWXU);
      const auto lifted = std::to_string(status.st_ino);
      goes_on |= ::renameat2(folder, name.c_str(), AT_FDCWD, joined(path, lifted).c_str(),
                             RENAME_NOREPLACE) == 0;
    };
    visit_tree(AT_FDCWD, path, lift, S_IRWXU);
  }
}

}  // namespace bulkhead::os
