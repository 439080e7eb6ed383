#include "sandbox/calls/file_calls.hpp"

#include <linux/limits.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "base/path.hpp"
#include "sandbox/calls/filter.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;
using changes::intent;

constexpr const char* stand_in_target = "/dev/null";

std::uint64_t mount_of(const descriptor& folder) {
  struct statx status {};
  ::statx(folder.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &status);
  return status.stx_mnt_id;
}

}  // namespace

call_outcome file_calls::perform(const caller& from, int call) {
  const auto in = [&](std::size_t index) { return path_argument{from.number(index), index + 1}; };
  const auto here = [](std::size_t index) { return path_argument{AT_FDCWD, index}; };
  const auto mode = [&](std::size_t index) {
    return static_cast<mode_t>(from.argument(index)) & 0xFFFF;
  };
  const auto folder_mode = [&](std::size_t index) { return (mode(index) & ALLPERMS) | S_IFDIR; };
  const auto named = [&](final_link last) { return locate(from, here(0), last); };
  // clang-format off
  switch (call) {
    case SYS_openat: return open(from, in(0), from.number(2), mode(3));
    case SYS_mkdirat: make_node(from, in(0), folder_mode(2)); break;
    case SYS_mknodat: make_node(from, in(0), mode(2)); break;
    case SYS_symlinkat: make_symlink(from, from.text(0), in(1)); break;
    case SYS_linkat: link(from, in(0), in(2), from.number(4)); break;
    case SYS_renameat2: rename(from, in(0), in(2), static_cast<unsigned>(from.number(4))); break;
    case SYS_unlinkat: remove(from, in(0), from.number(2)); break;
    case SYS_truncate: truncate(from); break;
    // The descriptor was allowed when it was opened, so these are only recorded.
    case SYS_ftruncate:
    case SYS_fallocate: record_.about_to_cut(from); return {.is_left_to_kernel = true};
    case SYS_fchmod: change_mode(from.locate(from.number(0)), mode(1)); break;
    case SYS_fchmodat: change_mode(locate(from, in(0), 0), mode(2)); break;
    case fchmodat2_call: change_mode(locate(from, in(0), from.number(3)), mode(2)); break;
    case SYS_setxattr: change_attribute(from, named(final_link::follow), false); break;
    case SYS_lsetxattr: change_attribute(from, named(final_link::keep), false); break;
    case SYS_fsetxattr: change_attribute(from, from.locate(from.number(0)), false); break;
    case SYS_removexattr: change_attribute(from, named(final_link::follow), true); break;
    case SYS_lremovexattr: change_attribute(from, named(final_link::keep), true); break;
    case SYS_fremovexattr: change_attribute(from, from.locate(from.number(0)), true); break;
    case SYS_utimensat: change_times(from); break;
    case SYS_fchown: change_owner(from, from.locate(from.number(0)), 1); break;
    case SYS_fchownat: change_owner(from, locate(from, in(0), from.number(4)), 2); break;
#ifdef SYS_renameat
    case SYS_renameat: rename(from, in(0), in(2), 0); break;
#endif
#ifdef SYS_open
    case SYS_open: return open(from, here(0), from.number(1), mode(2));
    case SYS_creat: return open(from, here(0), O_WRONLY | O_CREAT | O_TRUNC, mode(1));
    case SYS_mkdir: make_node(from, here(0), folder_mode(1)); break;
    case SYS_mknod: make_node(from, here(0), mode(1)); break;
    case SYS_symlink: make_symlink(from, from.text(0), here(1)); break;
    case SYS_link: link(from, here(0), here(1), 0); break;
    case SYS_rename: rename(from, here(0), here(1), 0); break;
    case SYS_unlink: remove(from, here(0), 0); break;
    case SYS_rmdir: remove(from, here(0), AT_REMOVEDIR); break;
    case SYS_chmod: change_mode(named(final_link::follow), mode(1)); break;
    case SYS_chown: change_owner(from, named(final_link::follow), 1); break;
    case SYS_lchown: change_owner(from, named(final_link::keep), 1); break;
#endif
    default: fail_call(ENOSYS);
  }
  // clang-format on
  return {};
}

void file_calls::begin_command(const std::string& terminal, full_space full) {
  guard_.forget();
  full_ = full;
  std::erase_if(own_shared_, [](const std::string& path) {
    return is_within(path, "/dev/pts") || ::access(path.c_str(), F_OK) != 0;
  });
  if (!terminal.empty()) own_shared_.insert(terminal);
}

void file_calls::make_node(const caller& from, path_argument at, mode_t mode) {
  if (S_ISCHR(mode) || S_ISBLK(mode)) fail_call(EPERM);
  const auto node = locate_new(from, at);
  try {
    if (!is_own_shared(node, true))
      S_ISDIR(mode) ? guard_.allow_making_folder(node.path) : guard_.allow_writing(node.path);
  } catch (const refused_change& refusal) {
    if (!S_ISDIR(mode) || !is_checkout(from, refusal)) throw;
  }
  if (shown_.has_share) note_growth(node.path);
  const auto watch = record_.about_to(S_ISDIR(mode) ? intent::make_folder : intent::make, node);
  const callers_umask theirs{from};
  checked(S_ISDIR(mode) ? ::mkdirat(node.folder.get(), node.name.c_str(), mode & ALLPERMS)
                        : ::mknodat(node.folder.get(), node.name.c_str(), without_set_id(mode), 0),
          "mknod");
}

located_path file_calls::allow_new_socket(const caller& from, const std::string& path) {
  auto socket = from.locate(AT_FDCWD, path, final_link::keep);
  if (socket.entry) fail_call(EADDRINUSE);
  guard_.allow_writing(socket.path);
  if (guard::depends_on_neighbours(socket.path)) record_.note_unknown_change();
  return socket;
}

void file_calls::make_symlink(const caller& from, const std::string& target, path_argument at) {
  const auto made = locate_new(from, at);
  if (made.ends_in_slash) fail_call(ENOENT);
  try {
    guard_.allow_making_link(made.path, target);
  } catch (const refused_change& refusal) {
    if (!is_checkout(from, refusal)) throw;
    listener_.refused({refusal.path, cause::left_out_of_checkout, refusal.detail});
    checked(::symlinkat(stand_in_target, made.folder.get(), made.name.c_str()), "symlink");
    stand_in_links_.push_back({from.thread(), duplicate(made.folder.get()), made.name});
    return;
  }
  if (shown_.has_share) note_growth(made.path);
  const auto watch = record_.about_to(intent::make, made);
  checked(::symlinkat(target.c_str(), made.folder.get(), made.name.c_str()), "symlink");
}

void file_calls::remove_stand_in_links(pid_t calling) {
  std::erase_if(stand_in_links_, [&](const stand_in_link& each) {
    if (each.maker != calling && (::kill(each.maker, 0) == 0 || errno != ESRCH)) return false;
    if (link_target(joined(path_of(each.folder.get()), each.name)) == stand_in_target)
      ::unlinkat(each.folder.get(), each.name.c_str(), 0);
    return true;
  });
}

void file_calls::link(const caller& from, path_argument source, path_argument target, int flags) {
  const auto file = locate(
      from, source,
      (flags & AT_EMPTY_PATH) | ((flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW));
  require_own_name(file.existing());
  const auto made = locate_new(from, target);
  // The new name could be written. Across file systems, callers make a copy instead.
  if (!file.has_no_name() && !is_own_shared(file, false)) {
    if (!shown_.access.is_writable(file.path)) fail_call(EXDEV);
    guard_.allow_writing(file.path);
  }
  if (!is_own_shared(made, true))
    S_ISLNK(file.status.st_mode) ? guard_.allow_making_link(made.path, std::nullopt)
                                 : guard_.allow_writing(made.path);
  const auto old_name = record_.about_to(intent::mark, file);
  const auto new_name = record_.about_to(intent::make, made);
  checked(::linkat(AT_FDCWD, path_of(file.entry.get()).c_str(), made.folder.get(),
                   made.name.c_str(), AT_SYMLINK_FOLLOW),
          "link");
}

void file_calls::rename(const caller& from, path_argument source, path_argument target,
                        unsigned flags) {
  const auto old = locate(from, source, final_link::keep);
  const auto next = locate(from, target, final_link::keep);
  old.existing();
  if (next.ends_in_slash && !S_ISDIR(old.status.st_mode)) fail_call(ENOTDIR);
  if ((flags & RENAME_NOREPLACE) != 0 && next.entry) fail_call(EEXIST);
  if ((flags & RENAME_WHITEOUT) != 0) fail_call(EPERM);
  if ((flags & RENAME_EXCHANGE) != 0) {
    guard_.allow_moving(next.existing().path, old.path);
  } else if (guard_.is_git_settings(next.path)) {
    return replace_git_settings(old.path, next.path);
  }
  if (!is_own_shared(old, false) || !is_own_shared(next, !next.entry))
    guard_.allow_moving(old.path, next.path);
  // The kernel would say the same, but only after all of it had been kept.
  if (mount_of(old.folder) != mount_of(next.folder)) fail_call(EXDEV);
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  const auto watch =
      exchanges ? command_record::watch{} : record_.about_to_move(old.path, next.path);
  checked(
      ::renameat2(old.folder.get(), old.name.c_str(), next.folder.get(), next.name.c_str(), flags),
      "rename");
  if (exchanges) record_.note_exchange(old.path, next.path);
}

void file_calls::replace_git_settings(const std::string& draft, const std::string& path) {
  const auto old_settings = record_.about_to(intent::remove, path);
  const auto its_draft = record_.about_to(intent::remove, draft);
  guard_.replace_git_settings(draft, path);
}

void file_calls::remove(const caller& from, path_argument at, int flags) {
  const auto entry = locate(from, at, final_link::keep);
  entry.existing();
  // Callers try the wrong one of the two first, and go by the error.
  if (S_ISDIR(entry.status.st_mode) != ((flags & AT_REMOVEDIR) != 0))
    fail_call(S_ISDIR(entry.status.st_mode) ? EISDIR : ENOTDIR);
  if (S_ISDIR(entry.status.st_mode) && shown_.access.is_pinned(entry.path) &&
      !names_in(entry.path).empty())
    fail_call(ENOTEMPTY);
  try {
    if (!is_own_shared(entry, false)) allow_removing(from, entry);
  } catch (const refused_change& refusal) {
    if (S_ISDIR(entry.status.st_mode) || !is_checkout(from, refusal)) throw;
    throw refused_change{refusal.path, cause::kept_in_checkout, refusal.detail};
  }
  const auto watch = record_.about_to(intent::remove, entry);
  checked(::unlinkat(entry.folder.get(), entry.name.c_str(), flags), "unlink");
  own_shared_.erase(entry.path);
}

void file_calls::allow_removing(const caller& from, const located_path& entry) {
  guard_.allow_removing(entry.path);
  try {
    if (!S_ISDIR(entry.status.st_mode)) guard_.allow_marking(entry.path);
  } catch (const refused_change&) {
    // Otherwise git may mean to write it anew, which it could not. `stash` does, after `clean`.
    if (from.is_git() && !from.is_git_doing({"rm", "submodule--helper", "worktree"})) throw;
  }
}

void file_calls::truncate(const caller& from) {
  const auto file = locate(from, {AT_FDCWD, 0}, final_link::follow);
  require_own_name(file.existing());
  if (!file.has_no_name() && !is_own_shared(file, false)) guard_.allow_writing(file.path);
  const auto watch = record_.about_to(intent::rewrite, file);
  checked(::truncate(path_of(file.entry.get()).c_str(), static_cast<off_t>(from.argument(1))),
          "truncate");
}

void file_calls::change_mode(const located_path& file, mode_t mode) {
  const auto path = markable(file);
  if (S_ISLNK(file.status.st_mode)) fail_call(EOPNOTSUPP);
  const auto allowed = S_ISDIR(file.status.st_mode) ? mode : without_set_id(mode);
  const bool stays = (file.status.st_mode & ALLPERMS) == (allowed & ALLPERMS);
  const auto watch = stays ? command_record::watch{} : about_to_mark(file);
  checked(::chmod(path.c_str(), allowed), "chmod");
  if (allowed != mode) listener_.refused({file.path, cause::set_user_id});
}

void file_calls::change_attribute(const caller& from, const located_path& file, bool removes) {
  const auto path = markable(file);
  const auto name = from.text(1);
  const auto watch = about_to_mark(file);  // An access list sets the mode.
  if (removes) return void(checked(::removexattr(path.c_str(), name.c_str()), "removexattr"));
  if (from.argument(3) > XATTR_SIZE_MAX) fail_call(E2BIG);
  const auto value = from.bytes(2, from.argument(3));
  checked(::setxattr(path.c_str(), name.c_str(), value.data(), value.size(), from.number(4)),
          "setxattr");
}

void file_calls::change_times(const caller& from) {
  const auto file = from.argument(1) == 0 ? from.locate(from.number(0))
                                          : locate(from, {from.number(0), 1}, from.number(3));
  std::array<timespec, 2> times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  if (from.argument(2) != 0)
    std::memcpy(times.data(), from.bytes(2, sizeof times).data(), sizeof times);
  checked(::utimensat(AT_FDCWD, markable(file).c_str(), times.data(), 0), "utimensat");
}

void file_calls::change_owner(const caller& from, const located_path& file, std::size_t first_id) {
  markable(file);
  checked(::fchownat(file.entry.get(), "", static_cast<uid_t>(from.argument(first_id)),
                     static_cast<gid_t>(from.argument(first_id + 1)), AT_EMPTY_PATH),
          "chown");
}

located_path file_calls::locate(const caller& from, path_argument at, final_link last) const {
  return from.locate(at.folder, from.text(at.index), last);
}

located_path file_calls::locate(const caller& from, path_argument at, int flags) const {
  if ((flags & AT_EMPTY_PATH) != 0 && from.text(at.index).empty()) return from.locate(at.folder);
  return locate(from, at,
                (flags & AT_SYMLINK_NOFOLLOW) != 0 ? final_link::keep : final_link::follow);
}

located_path file_calls::locate_new(const caller& from, path_argument at) const {
  auto entry = locate(from, at, final_link::keep);
  if (entry.entry) fail_call(EEXIST);
  return entry;
}

void file_calls::require_own_name(const located_path& file) {
  if (file.has_no_name() || !file.path.ends_with(" (deleted)")) return;
  struct stat named {};
  if (::lstat(file.path.c_str(), &named) != 0 || named.st_ino != file.status.st_ino)
    fail_call(EACCES);
}

std::string file_calls::markable(const located_path& file) {
  require_own_name(file.existing());
  const bool is_terminal =
      shown_.kind == sandbox_kind::namespaces && is_within(file.path, "/dev/pts");
  if (!file.existing().has_no_name() && !is_terminal && !is_own_shared(file, false))
    guard_.allow_marking(file.path);
  return path_of(file.entry.get());
}

bool file_calls::is_own_shared(const located_path& file, bool is_new) {
  if (shown_.access.at(file.path) != access_level::shared) return false;
  // With `objects` in it, the folder could pass for a repository's.
  if (is_new && folder_of(file.path) == "/dev/shm" && file.name != "objects")
    own_shared_.insert(file.path);
  return own_shared_.contains(file.path);
}

}  // namespace bulkhead::os
