#include "base/draft.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "base/file_lock.hpp"
#include "base/path.hpp"

namespace bulkhead::os {
namespace {

/// ACLs and labels among them. One that we may not set is no reason to refuse the write.
void copy_attributes(int from, int to) {
  if (::flistxattr(from, nullptr, 0) <= 0) return;
  std::string names(XATTR_LIST_MAX, '\0');
  std::string value(XATTR_SIZE_MAX, '\0');
  const auto listed = ::flistxattr(from, names.data(), names.size());
  for (std::size_t at = 0; std::cmp_less(at, listed); at = names.find('\0', at) + 1) {
    const auto size = ::fgetxattr(from, &names[at], value.data(), value.size());
    if (size >= 0) ::fsetxattr(to, &names[at], value.data(), static_cast<std::size_t>(size), 0);
  }
}

}  // namespace

/// The lock on a folder does not reach other machines that mount it, so each has its own name.
const std::string& draft_name() {
  static const auto name = [] {
    utsname machine{};
    ::uname(&machine);
    return fmt::format(".bulkhead-{:012x}", std::hash<std::string_view>{}(machine.nodename) >> 16);
  }();
  return name;
}

void remove_draft(int folder) {
  if (::unlinkat(folder, draft_name().c_str(), 0) == 0 || errno != EISDIR) return;
  std::error_code ignored;  // What stays is found by whoever needs the name.
  std::filesystem::remove_all(joined(path_of(folder), draft_name()), ignored);
}

void copy_metadata(int from, const struct stat& status, int to, std::string_view shown) {
  // Only root can give a file away, but a member of its group can keep that.
  [[maybe_unused]] const bool kept = ::fchown(to, status.st_uid, status.st_gid) == 0 ||
                                     ::fchown(to, static_cast<uid_t>(-1), status.st_gid) == 0;
  copy_attributes(from, to);
  // To run as its owner is not to run as us.
  const auto now = status_of(to);
  const mode_t lost =
      (now.st_uid == status.st_uid ? 0U : S_ISUID) | (now.st_gid == status.st_gid ? 0U : S_ISGID);
  checked(::fchmod(to, status.st_mode & ALLPERMS & ~lost), shown);
}

draft::draft(int folder, mode_t mode, std::string shown)
    : folder_(folder), shown_(std::move(shown)) {
  remove_draft(folder_);
  auto fd = ::openat(folder_, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
  if (fd < 0 && errno == EOPNOTSUPP) {
    fd = ::openat(folder_, draft_name().c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    is_named_ = true;
  }
  file_ = descriptor{checked(fd, shown_)};
}

draft::~draft() {
  if (is_named_) remove_draft(folder_);
}

void draft::publish(const std::string& name) {
  if (!is_named_) {
    if (!link_as(folder_, name)) throw_errno(shown_);
    return;
  }
  // Such file systems mostly lack RENAME_NOREPLACE too.
  if (::faccessat(folder_, name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
    throw std::system_error{EEXIST, std::generic_category(), shown_};
  publish_over(name, {});
}

void draft::publish_over(const std::string& name, const std::string& own_folder) {
  if (!is_named_ && !own_folder.empty()) {
    const auto folder = status_of(folder_);
    const auto path = fmt::format("{}/draft-{}-{}", own_folder, folder.st_dev, folder.st_ino);
    ::unlink(path.c_str());
    if (link_as(AT_FDCWD, path)) {
      if (::renameat(AT_FDCWD, path.c_str(), folder_, name.c_str()) == 0) return;
      const std::system_error error{errno, std::generic_category(), shown_};
      ::unlink(path.c_str());
      throw std::system_error{error};
    }
  }
  if (!is_named_ && !link_as(folder_, draft_name())) throw_errno(shown_);
  is_named_ = true;
  checked(::renameat(folder_, draft_name().c_str(), folder_, name.c_str()), shown_);
  is_named_ = false;
}

bool draft::link_as(int folder, const std::string& name) const {
  return ::linkat(AT_FDCWD, path_of(get()).c_str(), folder, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void write_whole(const std::string& path, std::string_view bytes) {
  const auto real = real_path(path).value_or(path);
  const std::string parent{folder_of(real)};
  make_private_folders(parent);
  const auto folder = lock_folder(parent);
  remove_draft(folder.get());
  draft next{folder.get(), S_IRUSR | S_IWUSR, path};
  if (const auto before = open_if_exists(real, O_RDWR))
    copy_metadata(before.get(), status_of(before.get()), next.get(), path);
  write_all(next.get(), bytes, path);
  checked(::fsync(next.get()), path);
  next.publish_over(std::string{name_in_folder(real)}, {});
  checked(::fsync(folder.get()), parent);
}

}  // namespace bulkhead::os
