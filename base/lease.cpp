#include "base/lease.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <thread>
#include <utility>

namespace bulkhead::os {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::microseconds retry_interval{500};
constexpr std::chrono::milliseconds patience_with_others{100};
/// Ours last for one write and its sync, unless the server that holds one has been stopped.
constexpr std::chrono::seconds patience_with_ours{10};

/// The kernel does not say whose lease is in the way, and a leased file cannot be opened to ask.
/// So the sign of ours is a shared lock on "/", which every server can open, at the inode's number.
struct flock sign_for(int file, short type) {
  struct stat status {};
  ::fstat(file, &status);
  struct flock range {};
  range.l_type = type;
  range.l_start = static_cast<off_t>(status.st_ino % (ino_t{1} << 62));
  range.l_len = 1;
  return range;
}

descriptor open_signboard() {
  return descriptor{::open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
}

descriptor put_up_sign(int file) {
  auto board = open_signboard();
  auto sign = sign_for(file, F_RDLCK);
  ::fcntl(board.get(), F_OFD_SETLK, &sign);
  return board;
}

bool has_sign(int file) {
  auto sign = sign_for(file, F_WRLCK);
  return ::fcntl(open_signboard().get(), F_OFD_GETLK, &sign) == 0 && sign.l_type != F_UNLCK;
}

/// These refuse a lease whenever their server has not delegated the file, open elsewhere or not.
bool leaves_it_to_a_server(int file) {
  struct statfs system {};
  ::fstatfs(file, &system);
  const auto type = static_cast<unsigned>(system.f_type);
  return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

}  // namespace

lease::lease(int file, against whom, std::chrono::milliseconds patience)
    : file_(file), kind_(whom == against::writers ? F_RDLCK : F_WRLCK), sign_(put_up_sign(file)) {
  // The kernel tells of a waiting program by SIGIO, which would end us. SIGURG does nothing.
  if (::fcntl(file_, F_SETSIG, SIGURG) != 0) return;
  const auto deadline = steady_clock::now() + patience;
  while (::fcntl(file_, F_SETLEASE, kind_) != 0) {
    if (errno != EAGAIN || leaves_it_to_a_server(file_)) return;
    was_refused_ = steady_clock::now() >= deadline;
    if (was_refused_) return;
    std::this_thread::sleep_for(retry_interval);
  }
  is_held_ = true;
  ::fcntl(file_, F_SETOWN, 0);  // Nor need it interrupt another thread's system call.
}

bool lease::is_awaited() const {
  return is_held_ && ::fcntl(file_, F_GETLEASE) != kind_;
}

void lease::release() {
  if (std::exchange(is_held_, false)) ::fcntl(file_, F_SETLEASE, F_UNLCK);
  sign_ = {};
}

std::optional<bool> has_writer(int file) {
  if (::fcntl(file, F_SETSIG, SIGURG) != 0) return std::nullopt;
  if (::fcntl(file, F_SETLEASE, F_RDLCK) == 0) return ::fcntl(file, F_SETLEASE, F_UNLCK), false;
  return errno == EAGAIN && !leaves_it_to_a_server(file) ? std::optional{true} : std::nullopt;
}

descriptor open_past_lease(int from, const std::string& path, int flags, std::uint64_t resolve) {
  const auto start = steady_clock::now();
  auto deadline = start + patience_with_others;
  for (auto now = start;; now = steady_clock::now()) {
    auto opened = open_without_links(from, path, flags, resolve);
    if (opened || errno != EWOULDBLOCK || now >= deadline) return opened;
    if (has_sign(open_without_links(from, path, O_PATH, resolve).get()))
      deadline = std::min(steady_clock::now() + patience_with_others, start + patience_with_ours);
    std::this_thread::sleep_for(retry_interval);
  }
}

}  // namespace bulkhead::os
