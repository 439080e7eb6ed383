#include "sandbox/calls/caller.hpp"

#include <linux/magic.h>
#include <sched.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <system_error>

#include "base/links.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "sandbox/refused_change.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t page_bytes = 4096;

std::string path_behind(const descriptor& file) {
  auto path = link_target(path_of(file.get()));
  if (!path) fail_call(ENAMETOOLONG);
  return std::move(*path);
}

bool is_in_proc(const descriptor& file) {
  struct statfs system {};
  return ::fstatfs(file.get(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

located_path described(descriptor entry) {
  located_path found{.entry = std::move(entry)};
  checked(::fstat(found.entry.get(), &found.status), "stat");
  found.path = path_behind(found.entry);
  return found;
}

/// The `index`th word after the name in /proc/PID/stat.
std::uint64_t field_of_stat(pid_t pid, int index) {
  const auto stat = read_proc(pid, "stat");
  auto at = stat.rfind(')');
  for (; index >= 0 && at != std::string::npos; --index) at = stat.find(' ', at + 1);
  return at == std::string::npos ? 0 : number_after("", stat.substr(at)).value_or(0);
}

}  // namespace

void fail_call(int error) {
  throw std::system_error{error, std::generic_category()};
}

bool is_in_own_proc(std::string_view path) {
  if (!path.starts_with("/proc/")) return false;
  const auto thread = static_cast<pid_t>(number_after("/proc/", path).value_or(0));
  return thread > 0 && ::tgkill(::getpid(), thread, 0) == 0;
}

const located_path& located_path::existing() const {
  if (!entry) fail_call(ENOENT);
  if (ends_in_slash && !S_ISDIR(status.st_mode)) fail_call(ENOTDIR);
  return *this;
}

std::string caller::bytes(std::size_t index, std::size_t size) const {
  std::string copy(size, '\0');
  const iovec here{copy.data(), size};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is in the caller.
  const iovec there{reinterpret_cast<void*>(argument(index)), size};
  if (std::cmp_less(checked(::process_vm_readv(thread(), &here, 1, &there, 1, 0), "read"), size))
    fail_call(EFAULT);
  return copy;
}

std::string caller::text(std::size_t index) const {
  // The next page may not be mapped.
  auto copy = bytes(index, page_bytes - argument(index) % page_bytes);
  if (copy.find('\0') == std::string::npos) copy = bytes(index, PATH_MAX);
  const auto end = copy.find('\0');
  if (end == std::string::npos) fail_call(ENAMETOOLONG);
  copy.resize(end);
  return copy;
}

located_path caller::locate(int fd) const {
  if (fd == AT_FDCWD) return described(open_own("cwd"));
  auto entry =
      open_if_exists("/proc/" + std::to_string(thread()) + "/fd/" + std::to_string(fd), O_PATH);
  if (!entry) fail_call(EBADF);
  return described(std::move(entry));
}

located_path caller::locate(int folder, std::string path, final_link last) const {
  if (path.empty()) fail_call(ENOENT);
  auto at = path.starts_with('/') ? open_own("root")
            : folder == AT_FDCWD  ? open_own("cwd")
                                  : locate(folder).entry;
  for (std::size_t links = 0;;) {
    const bool ends_in_slash = path.ends_with('/');
    path.erase(path.find_last_not_of('/') + 1).erase(0, path.find_first_not_of('/'));
    // Most paths have no link, and then this is all of the walk.
    if (const auto above = folder_of(path); !above.empty()) {
      if (auto next = open_without_links(at.get(), std::string{above}, O_PATH | O_DIRECTORY, 0)) {
        at = std::move(next);
        path = std::string{name_in_folder(path)};
      } else if (errno != ELOOP) {
        throw_errno("open");
      }
    }
    std::string_view rest = path;
    located_path found{.name = path.empty() ? "." : std::string{take_name(rest)},
                       .ends_in_slash = ends_in_slash};
    const bool is_last = rest.empty();
    const auto more = (is_last ? "" : '/' + std::string{rest}) + (ends_in_slash ? "/" : "");
    found.entry =
        descriptor{::openat(at.get(), found.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    if (found.entry ? ::fstat(found.entry.get(), &found.status) != 0 : errno != ENOENT || !is_last)
      throw_errno("open");
    if (!S_ISLNK(found.status.st_mode) || (is_last && last == final_link::keep)) {
      if (is_last) {
        found.path = normal_path(path_behind(at), found.name);
        found.folder = std::move(at);
        return found;
      }
      at = std::move(found.entry);
      path = more;
      continue;
    }
    if (++links > max_links) fail_call(ELOOP);
    const auto in_proc = is_in_proc(at) ? path_behind(at) : "";
    if (!in_proc.empty() && in_proc != "/proc") {
      // Such a link leads to an open file, whatever its text says.
      if (is_in_own_proc(in_proc)) fail_call(EACCES);
      at = descriptor{checked(::openat(at.get(), found.name.c_str(), O_PATH | O_CLOEXEC), "open")};
      if (is_last) return described(std::move(at));
      path = more;
    } else if (!in_proc.empty() && found.name.ends_with("self")) {
      path = std::to_string(process()) +
             (found.name == "self" ? "" : "/task/" + std::to_string(thread())) + more;
    } else {
      path = link_target(joined(path_of(at.get()), found.name)).value_or(".") + more;
      if (path.starts_with('/')) at = open_own("root");
    }
  }
}

descriptor caller::share(int fd) const {
  const descriptor handle{
      static_cast<int>(checked(::syscall(SYS_pidfd_open, process(), 0), "pidfd_open"))};
  const auto shared = ::syscall(SYS_pidfd_getfd, handle.get(), fd, 0);
  if (shared < 0 && errno == EPERM)
    throw refused_change{"", refused_change::cause::sockets_unavailable};
  return descriptor{static_cast<int>(checked(shared, "pidfd_getfd"))};
}

descriptor caller::open_in_own_user_namespace(const located_path& file, int flags) const {
  const auto space = open_file("/proc/" + std::to_string(thread()) + "/ns/user", O_RDONLY);
  return open_in_namespaces(space, CLONE_NEWUSER, [&] {
    return ::openat(file.folder.get(), file.name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC);
  });
}

bool caller::is_git() const {
  return read_proc(process(), "comm") == "git\n";
}

bool caller::is_git_doing(std::initializer_list<std::string_view> verbs) const {
  constexpr std::array options_with_value{"-C", "-c", "--git-dir", "--namespace", "--work-tree"};
  const auto line = is_git() ? command_line_of(thread()) : "";
  std::string_view rest = line;
  const auto next = [&] {
    const auto word = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    return word;
  };
  next();
  auto word = next();
  for (; word.starts_with('-'); word = next()) {
    if (std::ranges::count(options_with_value, word) > 0) next();
  }
  return std::ranges::count(verbs, word) > 0;
}

mode_t caller::umask() const {
  const auto status =
      read_at(open_file("/proc/" + std::to_string(thread()) + "/status", O_RDONLY).get(), 0, 128);
  constexpr std::string_view label = "\nUmask:";
  const auto at = status.find(label);
  if (at == std::string::npos) fail_call(ESRCH);
  return static_cast<mode_t>(std::strtoul(&status[at + label.size()], nullptr, 8));
}

dev_t caller::terminal() const {
  return field_of_stat(thread(), 4);
}

pid_t caller::process() const {
  return static_cast<pid_t>(number_after("\nTgid:", read_proc(thread(), "status")).value_or(0));
}

descriptor caller::open_own(const std::string& name) const {
  return open_file("/proc/" + std::to_string(thread()) + '/' + name, O_PATH);
}

}  // namespace bulkhead::os
