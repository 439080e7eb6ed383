#include "base/descriptor.hpp"

#include <linux/openat2.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace bulkhead::os {
namespace {

int attach_in(decltype(::connect) attach, const descriptor& socket, const std::string& folder,
              std::string_view name) {
  const auto opened = open_file(folder, O_PATH);
  sockaddr_un address{.sun_family = AF_UNIX};
  path_of(opened.get())
      .append("/")
      .append(name)
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return attach(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

}  // namespace

descriptor::~descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

void throw_errno(std::string_view what) {
  throw std::system_error{errno, std::generic_category(), std::string{what}};
}

descriptor open_file(const std::string& path, int flags) {
  return descriptor{checked(::open(path.c_str(), flags | O_CLOEXEC, 0600), path)};
}

descriptor open_if_exists(const std::string& path, int flags) {
  descriptor file{::open(path.c_str(), flags | O_CLOEXEC)};
  if (!file && errno != ENOENT) throw_errno(path);
  return file;
}

descriptor duplicate(int fd) {
  return descriptor{checked(::fcntl(fd, F_DUPFD_CLOEXEC, 3), "dup")};
}

descriptor open_without_links(int from, const std::string& path, int flags, std::uint64_t resolve) {
  const open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
                     .resolve = resolve | RESOLVE_NO_SYMLINKS};
  return descriptor{static_cast<int>(::syscall(SYS_openat2, from, path.c_str(), &how, sizeof how))};
}

struct stat status_of(int fd) {
  struct stat status {};
  checked(::fstat(fd, &status), "stat");
  return status;
}

std::string path_of(int fd) {
  return "/proc/self/fd/" + std::to_string(fd);
}

void close_all_but(std::vector<int> kept) {
  std::sort(kept.begin(), kept.end());
  unsigned next = STDERR_FILENO + 1;
  for (const int fd : kept) {
    if (fd < 0) continue;
    ::close_range(next, static_cast<unsigned>(fd) - 1, 0);
    next = static_cast<unsigned>(fd) + 1;
  }
  ::close_range(next, ~0U, 0);
}

pipe_ends make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  return {descriptor{ends[0]}, descriptor{ends[1]}};
}

std::pair<descriptor, descriptor> make_socket_pair() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {descriptor{ends[0]}, descriptor{ends[1]}};
}

descriptor make_local_socket() {
  return descriptor{checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")};
}

int bind_in(const descriptor& socket, const std::string& folder, std::string_view name) {
  return attach_in(::bind, socket, folder, name);
}

int connect_in(const descriptor& socket, const std::string& folder, std::string_view name) {
  return attach_in(::connect, socket, folder, name);
}

descriptor memory_file(std::string_view contents) {
  descriptor file{checked(::memfd_create("bulkhead", MFD_CLOEXEC), "memfd_create")};
  write_all(file.get(), contents);
  ::lseek(file.get(), 0, SEEK_SET);
  return file;
}

descriptor take_over_signals(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  ::sigprocmask(SIG_BLOCK, &set, nullptr);
  return descriptor{checked(::signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd")};
}

bool is_readable(int fd, std::chrono::milliseconds patience) {
  pollfd wanted{fd, POLLIN, 0};
  return ::poll(&wanted, 1, static_cast<int>(patience.count())) > 0;
}

void write_all(int fd, std::string_view bytes, std::string_view what) {
  while (!bytes.empty()) bytes.remove_prefix(write_some(fd, bytes, what));
}

std::size_t write_some(int fd, std::string_view bytes, std::string_view what) {
  const auto written = TEMP_FAILURE_RETRY(::write(fd, bytes.data(), bytes.size()));
  return static_cast<std::size_t>(checked(written, what));
}

std::size_t read_into(int fd, std::uint64_t offset, std::span<char> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const auto position = static_cast<off_t>(offset + filled);
    const auto count =
        TEMP_FAILURE_RETRY(::pread(fd, &buffer[filled], buffer.size() - filled, position));
    if (checked(count, "read") == 0) break;
    filled += static_cast<std::size_t>(count);
  }
  return filled;
}

std::string read_at(int fd, std::uint64_t offset, std::size_t size) {
  // `size` is often a limit far above what is there, so memory is touched only as it fills.
  constexpr std::size_t first_block = 65536;
  std::string bytes;
  bytes.reserve(size);
  for (auto wanted = std::min(size, first_block);; wanted = std::min(size, 4 * wanted)) {
    const auto had = bytes.size();
    bytes.resize(wanted);
    bytes.resize(had + read_into(fd, offset + had, std::span{bytes}.subspan(had)));
    if (bytes.size() < wanted || wanted == size) return bytes;
  }
}

std::string read_to_end(int fd) {
  std::string bytes;
  std::array<char, 4096> block{};
  while (const auto count = TEMP_FAILURE_RETRY(::read(fd, block.data(), block.size()))) {
    bytes.append(block.data(), static_cast<std::size_t>(checked(count, "read")));
  }
  return bytes;
}

std::optional<std::string> read_if_exists(const std::string& path) {
  const auto file = open_if_exists(path, O_RDONLY);
  if (!file) return std::nullopt;
  return read_to_end(file.get());
}

std::optional<std::string> start_of_file(const std::string& path, std::size_t max_bytes) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const descriptor file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  if (!file) return std::nullopt;
  return read_at(file.get(), 0, std::min(static_cast<std::size_t>(status.st_size), max_bytes));
}

void make_private_folders(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
  const auto slash = path.rfind('/');
  if (errno != ENOENT || slash == 0 || slash == std::string::npos) throw_errno(path);
  make_private_folders(path.substr(0, slash));
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw_errno(path);
}

void write_synced(const std::string& path, std::string_view bytes) {
  const auto file = open_file(path, O_WRONLY | O_CREAT);
  write_all(file.get(), bytes);
  checked(::fdatasync(file.get()), path);
}

void sync_path(const std::string& path) {
  checked(::fsync(open_file(path, O_RDONLY).get()), path);
}

bool try_lock(const descriptor& file) {
  struct flock whole {
    .l_type = F_WRLCK
  };
  if (::fcntl(file.get(), F_OFD_SETLK, &whole) == 0) return true;
  if (errno != EAGAIN && errno != EACCES) throw_errno("lock");
  return false;
}

bool is_locked(const descriptor& file) {
  struct flock whole {
    .l_type = F_WRLCK
  };
  checked(::fcntl(file.get(), F_OFD_GETLK, &whole), "lock");
  return whole.l_type != F_UNLCK;
}

}  // namespace bulkhead::os
