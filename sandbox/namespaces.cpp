#include "sandbox/namespaces.hpp"

#include <sched.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "base/process.hpp"
#include "base/subordinate_ids.hpp"

namespace bulkhead::os {
namespace {

constexpr milliseconds holder_patience{10'000};
constexpr const char* holder_name = "holder";
constexpr const char* checked_holder_name = "holder-checked";

}  // namespace

shared_namespaces::shared_namespaces(const confinement& cell, bool has_reads_checked) {
  const auto turn = lock_folder(cell.folder);
  const std::string name = has_reads_checked ? checked_holder_name : holder_name;
  if (join(cell.folder, name)) return;
  ::unlink(joined(cell.folder, name).c_str());
  {
    const auto socket = make_local_socket();
    checked(bind_in(socket, cell.folder, name), joined(cell.folder, name));
    start_holder(socket, cell);
  }
  if (!join(cell.folder, name)) throw std::runtime_error{"The sandbox was killed as it was made."};
}

std::optional<shared_namespaces> shared_namespaces::if_standing(const std::string& folder) {
  shared_namespaces joined;
  if (joined.join(folder, holder_name) || joined.join(folder, checked_holder_name)) return joined;
  return std::nullopt;
}

bool shared_namespaces::join(const std::string& folder, const std::string& name) {
  auto socket = make_local_socket();
  if (connect_in(socket, folder, name) != 0) return false;
  ucred holder{};
  socklen_t size = sizeof holder;
  checked(::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &holder, &size), "SO_PEERCRED");
  // One that was made outside our namespace of ids is closed to us, and gets a successor.
  if (has_power_over_ids() && !link_target("/proc/" + std::to_string(holder.pid) + "/ns/user"))
    return false;
  holder_pid_ = holder.pid;
  holder_ = descriptor{static_cast<int>(::syscall(SYS_pidfd_open, holder.pid, 0))};
  membership_ = record_channel{std::move(socket)};
  // Its answer comes after the pidfd was opened, so the pid cannot have changed hands.
  if (!membership_.send(record{"join"})) return false;
  // One that is stuck must not pass for gone, or the workspace would get a second.
  if (!is_readable(membership_.fd(), holder_patience))
    throw std::runtime_error{"The sandbox does not answer."};
  return membership_.receive() && holder_;
}

bool shared_namespaces::is_standing() const {
  return !is_readable(holder_.get());
}

descriptor shared_namespaces::open_inside(const std::function<int()>& open) const {
  if (!is_standing()) throw std::runtime_error{"The sandbox has been killed."};
  return open_in_namespaces(holder_, CLONE_NEWUSER | CLONE_NEWNET, open);
}

void shared_namespaces::enter() const {
  checked(::setns(holder_.get(), CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC),
          "cannot enter the sandbox");
}

void shared_namespaces::register_this_process() const {
  membership_.send(record{"watch"}.add("pid", ::getpid()));
}

std::string shared_namespaces::holders_path(std::string_view path) const {
  return "/proc/" + std::to_string(holder_pid_) + "/root" + std::string{path};
}

descriptor shared_namespaces::copy_of_mount(const std::string& path) const {
  const auto own = open_file("/proc/self/ns/mnt", O_RDONLY);
  checked(::setns(holder_.get(), CLONE_NEWNS), "setns");
  descriptor copy{
      checked(::open_tree(AT_FDCWD, path.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC), path)};
  checked(::setns(own.get(), CLONE_NEWNS), "setns");
  return copy;
}

}  // namespace bulkhead::os
