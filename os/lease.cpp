#include "os/lease.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include <cerrno>
#include <csignal>
#include <thread>
#include <utility>

namespace bulkhead::os {
namespace {

/// These refuse a lease whenever their server has not delegated the file, open elsewhere or not.
bool leaves_it_to_a_server(int file) {
  struct statfs system {};
  ::fstatfs(file, &system);
  const auto type = static_cast<unsigned>(system.f_type);
  return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

}  // namespace

lease::lease(int file, against whom, std::chrono::milliseconds patience)
    : file_(file), kind_(whom == against::writers ? F_RDLCK : F_WRLCK) {
  // The kernel tells of a waiting program by SIGIO, which would end us. SIGURG does nothing.
  if (::fcntl(file_, F_SETSIG, SIGURG) != 0) return;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (::fcntl(file_, F_SETLEASE, kind_) != 0) {
    if (errno != EAGAIN || leaves_it_to_a_server(file_)) return;
    was_refused_ = std::chrono::steady_clock::now() >= deadline;
    if (was_refused_) return;
    std::this_thread::sleep_for(std::chrono::microseconds{500});
  }
  is_held_ = true;
  ::fcntl(file_, F_SETOWN, 0);  // Nor need it interrupt another thread's system call.
}

bool lease::is_awaited() const {
  return is_held_ && ::fcntl(file_, F_GETLEASE) != kind_;
}

void lease::release() {
  if (std::exchange(is_held_, false)) ::fcntl(file_, F_SETLEASE, F_UNLCK);
}

}  // namespace bulkhead::os
