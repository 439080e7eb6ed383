#include "sandbox/aliases.hpp"

#include <unistd.h>

#include <cstdio>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {
namespace {

/// The links that have been made, each followed by a NUL.
const std::string list_file = joined(sandbox_home, ".bulkhead-links");
constexpr std::size_t max_list_bytes = 32'768;

std::string read_list() try {
  return read_at(open_file(list_file, O_RDONLY | O_NONBLOCK).get(), 0, max_list_bytes);
} catch (const std::system_error&) {
  return {};
}

void remove_dangling(std::string_view list) {
  for (std::size_t end = 0; (end = list.find('\0')) != std::string_view::npos;
       list.remove_prefix(end + 1)) {
    const char* link = list.data();
    if (::access(link, F_OK) != 0 && link_target(link)) ::unlink(link);
  }
}

void make(const path_alias& alias) {
  const auto target = link_target(alias.link);
  if (target == alias.target) return;
  const std::string folder{folder_of(alias.link)};
  make_private_folders(folder);
  // Through a link, the name could be that of a file in a root.
  if (!open_without_links(AT_FDCWD, folder, O_PATH, 0)) return;
  const auto aside =
      alias.link + ".replaced-" + std::to_string(wall_clock_now().time_since_epoch().count());
  target ? ::unlink(alias.link.c_str())
         : ::renameat2(AT_FDCWD, alias.link.c_str(), AT_FDCWD, aside.c_str(), RENAME_NOREPLACE);
  checked(::symlink(alias.target.c_str(), alias.link.c_str()), alias.link);
}

}  // namespace

void update_aliases(const confinement& cell) {
  const auto earlier = read_list();
  remove_dangling(earlier);
  std::string list;
  try {
    for (const auto& alias : cell.aliases) {
      if (!is_made_inside(alias) || is_within_any(alias.link, cell.roots)) continue;
      list += alias.link + '\0';
      try {
        make(alias);
      } catch (const std::system_error&) {
        continue;  // Another command's init was quicker, or a command has closed the way.
      }
    }
    if (list != earlier)
      write_all(open_file(list_file, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOFOLLOW).get(),
                list);
  } catch (const std::system_error&) {
    // A full disk must not keep a command from freeing it.
  }
}

}  // namespace bulkhead::os
