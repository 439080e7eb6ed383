#pragma once

#include <linux/seccomp.h>
#include <sys/stat.h>

#include <string>

#include "base/descriptor.hpp"

namespace bulkhead::os {

/// Where a caller's path has led. Work goes by these descriptors, and never by the path again.
struct located_path {
  descriptor folder;  // Empty if it came by way of a descriptor.
  std::string name;
  descriptor entry;  // Empty if there is no such entry.
  struct stat status {};
  std::string path;  // Absolute and free of links, unless it is a pipe or the like.
  bool ends_in_slash = false;

  /// Throws unless there is such an entry.
  const located_path& existing() const;
  bool has_no_name() const {
    return entry &&
           (!path.starts_with('/') || (status.st_nlink == 0 && path.ends_with(" (deleted)")));
  }
};

enum class final_link { follow, keep };

/// A thread that waits in a system call. Its methods throw `std::system_error`, with what the call
/// should fail with.
class caller {
 public:
  explicit caller(const seccomp_notif& call) : call_(call) {}

  pid_t thread() const { return static_cast<pid_t>(call_.pid); }
  std::uint64_t argument(std::size_t index) const { return call_.data.args[index]; }
  int number(std::size_t index) const { return static_cast<int>(argument(index)); }

  /// Copies of what an argument points to.
  std::string text(std::size_t index) const;
  std::string bytes(std::size_t index, std::size_t size) const;

  /// As the kernel would for the caller, whose /proc/self is not ours. `folder` may be `AT_FDCWD`.
  located_path locate(int folder, std::string path, final_link last) const;
  located_path locate(int fd) const;
  /// The same open file, which is the only way to a socket.
  descriptor share(int fd) const;

  /// The kernel takes a new namespace's ids only through a file that was opened in or beside it.
  descriptor open_in_own_user_namespace(const located_path& file, int flags) const;

  /// By a name that it can choose, so this may decide only how a refusal is given.
  bool is_git() const;
  bool is_git_doing(std::initializer_list<std::string_view> verbs) const;
  mode_t umask() const;
  /// 0 if it has no controlling terminal.
  dev_t terminal() const;

 private:
  pid_t process() const;
  descriptor open_own(const std::string& name) const;

  const seccomp_notif& call_;
};

[[noreturn]] void fail_call(int error);

/// Whether this is below the folder in /proc of one of our own threads.
bool is_in_own_proc(std::string_view path);

}  // namespace bulkhead::os
