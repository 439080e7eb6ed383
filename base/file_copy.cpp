#include "base/file_copy.hpp"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/descriptor.hpp"

namespace bulkhead::os {

void append_copy(int from, std::uint64_t offset, std::uint64_t size, int to, std::string_view shown,
                 const std::function<void()>& between_steps) {
  constexpr off_t step = off_t{8} << 20;
  const off_t start = status_of(to).st_size;
  const file_clone_range shared{from, offset, size, static_cast<std::uint64_t>(start)};
  if (size == 0 || ::ioctl(to, FICLONERANGE, &shared) == 0) return;
  const auto first = static_cast<off_t>(offset);
  const auto end = static_cast<off_t>(offset + size);
  for (off_t at = first; at < end;) {
    between_steps();
    at = ::lseek(from, at, SEEK_DATA);
    if ((at < 0 && errno == ENXIO) || at >= end) break;
    checked(::lseek(to, start + checked(at, shown) - first, SEEK_SET), shown);
    const auto run = std::min({checked(::lseek(from, at, SEEK_HOLE), shown), end, at + step}) - at;
    if (checked(::sendfile(to, from, &at, static_cast<std::size_t>(run)), shown) == 0) break;
  }
  checked(::ftruncate(to, start + end - first), shown);
}

}  // namespace bulkhead::os
