#include "tools/files/disk/cached_read.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <utility>

#include "base/descriptor.hpp"
#include "base/path.hpp"

namespace bulkhead::os {

std::optional<dev_t> local_device(const std::string& folder) {
  struct statfs system {};
  struct stat status {};
  if (::statfs(folder.c_str(), &system) != 0 || ::stat(folder.c_str(), &status) != 0)
    return std::nullopt;
  for (const unsigned local : {unsigned{EXT4_SUPER_MAGIC}, unsigned{XFS_SUPER_MAGIC},
                               BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC}) {
    if (system.f_type == local) return status.st_dev;
  }
  return std::nullopt;
}

bool is_known_to_be_outside(const std::string& path, std::string_view folder) {
  return open_without_links(AT_FDCWD, path, O_PATH, RESOLVE_CACHED) ? !is_within(path, folder)
                                                                    : errno == ENOENT;
}

std::optional<cached_file> read_if_cached(const std::string& path, dev_t device,
                                          std::size_t max_bytes) {
  const auto open = [&](int flags) {
    return open_without_links(AT_FDCWD, path, flags, RESOLVE_CACHED);
  };
  struct statx known {};
  if (::statx(open(O_PATH).get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE,
              &known) != 0 ||
      !S_ISREG(known.stx_mode) || known.stx_size > max_bytes ||
      makedev(known.stx_dev_major, known.stx_dev_minor) != device) {
    return std::nullopt;
  }

  // Noting the time of access could wait for the journal.
  const auto file = open(O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOATIME);
  cached_file found{path, {}, std::string(known.stx_size, '\0')};
  const iovec whole{found.bytes.data(), found.bytes.size()};
  if (::fstat(file.get(), &found.status) != 0 || found.status.st_ino != known.stx_ino ||
      std::cmp_not_equal(found.status.st_size, known.stx_size) ||
      ::preadv2(file.get(), &whole, 1, 0, RWF_NOWAIT) != found.status.st_size) {
    return std::nullopt;
  }
  return found;
}

}  // namespace bulkhead::os
