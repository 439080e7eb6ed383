#include "changes/tree.hpp"

#include <linux/openat2.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/path.hpp"

namespace bulkhead::changes {
namespace {

bool is_missing(int error) {
  return error == ENOENT || error == ENOTDIR || error == ELOOP;
}

}  // namespace

opened_up::opened_up(int entry, mode_t rights) : entry_(entry) {
  const auto mode = os::status_of(entry).st_mode;
  if ((mode & rights) != rights && ::chmod(os::path_of(entry).c_str(), mode | rights) == 0)
    closed_mode_ = mode;
}

opened_up::~opened_up() {
  const int error = errno;
  if (closed_mode_ != 0) ::chmod(os::path_of(entry_).c_str(), closed_mode_);
  errno = error;
}

os::descriptor found_entry::open(int flags) const {
  const auto path = os::path_of(handle.get());
  flags |= O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  if (os::descriptor file{::open(path.c_str(), flags)}) return file;
  const opened_up rights{handle.get(), (flags & O_WRONLY) != 0 ? mode_t{S_IWUSR} : S_IRUSR};
  return os::open_file(path, flags);
}

tree::tree(const change_keeping& keeping, std::vector<std::string> repositories)
    : repositories(std::move(repositories)), left_out_(keeping.left_out) {
  for (const auto* paths : {&keeping.roots, &this->repositories}) {
    for (const auto& path : *paths) {
      if (auto handle = os::open_without_links(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0))
        roots_.push_back({path, std::move(handle)});
    }
  }
  std::ranges::sort(roots_, {}, &root::path);  // One that lies in another is only a folder.
}

bool tree::covers(std::string_view path) const {
  const auto holds_it = [&](const root& each) { return os::is_within(path, each.path); };
  return std::ranges::any_of(roots_, holds_it) && !os::is_within_any(path, left_out_);
}

const tree::root& tree::root_around(std::string_view path) const {
  const auto found = std::ranges::find_if(
      roots_, [&](const root& each) { return os::is_within(path, each.path); });
  if (found == roots_.end())
    throw std::system_error{EACCES, std::generic_category(), std::string{path}};
  return *found;
}

os::descriptor tree::open(std::string_view path) const {
  const auto& top = root_around(path);
  if (path == top.path) return os::duplicate(top.handle.get());
  constexpr int flags = O_PATH | O_NOFOLLOW;
  auto entry =
      os::open_without_links(top.handle.get(), os::below(path, top.path), flags, RESOLVE_BENEATH);
  if (!entry && errno == EACCES) {
    const auto folder = open(parent_of(path));
    if (!folder) return {};
    const opened_up rights{folder.get(), S_IXUSR};
    entry = os::open_without_links(folder.get(), std::string{os::name_in_folder(path)}, flags,
                                   RESOLVE_BENEATH);
  }
  if (!entry && !is_missing(errno)) os::throw_errno(path);
  return entry;
}

found_entry tree::find(std::string_view path) const {
  found_entry found{open(path)};
  if (!found.handle) return found;
  found.state = file_state::of(os::status_of(found.handle.get()));
  if (found.state.is_link()) {
    std::string target(PATH_MAX, '\0');
    const auto size = ::readlinkat(found.handle.get(), "", target.data(), target.size());
    found.state.content = target.substr(0, static_cast<std::size_t>(os::checked(size, path)));
  }
  return found;
}

void tree::sync() const {
  for (const auto& each : roots_)
    os::checked(::syncfs(find(each.path).open(O_RDONLY).get()), each.path);
}

std::string_view parent_of(std::string_view path) {
  const auto folder = os::folder_of(path);
  return folder.empty() ? "/" : folder;
}

std::string moved_with(std::string_view path, std::string_view from, std::string_view to) {
  return os::joined(to, os::below(path, from));
}

}  // namespace bulkhead::changes
