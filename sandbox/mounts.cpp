#include "sandbox/mounts.hpp"

#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/path.hpp"
#include "base/subordinate_ids.hpp"
#include "base/untrusted_tree.hpp"

namespace bulkhead::os {
namespace {

void restrict(const descriptor& mount, std::uint64_t attributes, unsigned extent) {
  mount_attr change{.attr_set = attributes};
  checked(::mount_setattr(mount.get(), "", AT_EMPTY_PATH | extent, &change, sizeof change),
          "mount_setattr");
}

/// Empty if there is nothing at that path, as for a grant whose folder has gone.
descriptor copy_of(const access_rule& rule) {
  const auto source =
      open_without_links(AT_FDCWD, rule.source.empty() ? rule.path : rule.source, O_PATH, 0);
  if (!source) return {};
  descriptor copy{
      checked(::open_tree(source.get(), "",
                          OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE),
              rule.path)};
  restrict(copy,
           MOUNT_ATTR_NOSUID | (rule.level == access_level::device ? 0 : MOUNT_ATTR_NODEV) |
               (rule.level == access_level::read ? MOUNT_ATTR_RDONLY : 0),
           AT_RECURSIVE);
  return copy;
}

bool is_folder(int fd) {
  struct stat status {};
  return ::fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
}

}  // namespace

descriptor new_mount(const char* type, const std::map<std::string, std::string>& options) {
  const descriptor context{checked(::fsopen(type, FSOPEN_CLOEXEC), type)};
  for (const auto& [name, value] : options)
    checked(::fsconfig(context.get(), FSCONFIG_SET_STRING, name.c_str(), value.c_str(), 0), name);
  checked(::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), type);
  return descriptor{checked(::fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID), type)};
}

new_root::new_root() : top_(new_mount("tmpfs", {{"mode", "0755"}})) {
  // It must be attached to take mounts. The old tree is dropped, so any folder will do.
  checked(::move_mount(top_.get(), "", AT_FDCWD, "/dev", MOVE_MOUNT_F_EMPTY_PATH), "/dev");
}

void new_root::attach(const descriptor& mount, const std::string& path) const {
  const auto folder = make_way(top_.get(), folder_of(path));
  const std::string name{name_in_folder(path)};
  auto point = open_without_links(folder.get(), name, O_PATH, 0);
  if (!point || is_folder(point.get()) != is_folder(mount.get())) {
    move_aside(folder.get(), name);
    // With the modes that `is_mount_point` knows.
    is_folder(mount.get()) ? ::mkdirat(folder.get(), name.c_str(), S_IRUSR | S_IXUSR)
                           : ::mknodat(folder.get(), name.c_str(), S_IFREG, 0);
    if (!(point = open_without_links(folder.get(), name, O_PATH, 0))) throw_errno(path);
  }
  checked(::move_mount(mount.get(), "", point.get(), "",
                       MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
          path);
}

void new_root::add_link(const path_alias& alias) const {
  const auto folder = make_way(top_.get(), folder_of(alias.link));
  const std::string name{name_in_folder(alias.link)};
  if (link_target(joined(path_of(folder.get()), name)) == alias.target) return;
  move_aside(folder.get(), name);
  // It fails if another warden was quicker, or on a full disk, which a command may want to free.
  [[maybe_unused]] const auto made = ::symlinkat(alias.target.c_str(), folder.get(), name.c_str());
}

void new_root::add_file(const std::string& path, std::string_view contents) const {
  const auto folder = make_way(top_.get(), folder_of(path));
  const auto file =
      open_file(joined(path_of(folder.get()), name_in_folder(path)), O_WRONLY | O_CREAT | O_EXCL);
  write_all(file.get(), contents);
  ::fchmod(file.get(), 0644);
}

void new_root::enter() const {
  restrict(top_, MOUNT_ATTR_RDONLY, 0);
  checked(::fchdir(top_.get()), "fchdir");
  checked(::syscall(SYS_pivot_root, ".", "."), "pivot_root");
  checked(::umount2(".", MNT_DETACH), "umount");
  checked(::chdir("/"), "/");
}

void mount_view(const view& shown, const shared_namespaces& shared,
                const std::optional<user_ids>& ids) {
  checked(::unshare(CLONE_NEWNS), "unshare");
  std::vector<std::pair<access_rule, descriptor>> mounts;
  const auto mount_around = [&](const std::string& path) {
    const auto found = std::find_if(mounts.rbegin(), mounts.rend(), [&](const auto& each) {
      return is_within(path, each.first.path);
    });
    return found == mounts.rend() ? access_level::none : found->first.level;
  };
  for (const auto& rule : shown.access.rules()) {
    // Inside a root a mount would only be in the way, and the guard keeps the difference.
    const auto outer = mount_around(rule.path);
    if (rule.level == access_level::hidden || outer == access_level::write ||
        (outer == rule.level && outer != access_level::scratch && rule.source.empty()))
      continue;
    const bool is_holders =
        rule.path == "/proc" || rule.path == "/dev/pts" || rule.path == "/dev/shm";
    if (auto mount = is_holders ? shared.copy_of_mount(rule.path) : copy_of(rule))
      mounts.emplace_back(rule, std::move(mount));
  }
  if (ids) become(*ids);
  const new_root root;
  for (const auto& [rule, mount] : mounts) root.attach(mount, rule.path);
  for (const auto& [path, contents] : shown.made_up_files) root.add_file(path, contents);
  std::vector<std::string> linked;
  for (const auto& alias : shown.links) {
    const auto outer = mount_around(alias.link);
    const auto is_below_it = [&](const auto& each) {
      return is_within(each.first.path, alias.link);
    };
    if ((outer != access_level::none && outer != access_level::scratch) ||
        std::ranges::any_of(mounts, is_below_it) || is_within_any(alias.link, linked) ||
        shown.made_up_files.contains(alias.link))
      continue;
    root.add_link(alias);
    linked.push_back(alias.link);
  }
  root.enter();
}

}  // namespace bulkhead::os
