#pragma once

/// File descriptors and whole-file operations. Failures throw `std::system_error`.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bulkhead::os {

class descriptor {
 public:
  descriptor() = default;
  explicit descriptor(int fd) : fd_(fd) {}
  descriptor(descriptor&& other) noexcept : fd_(other.release()) {}
  descriptor& operator=(descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~descriptor();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

[[noreturn]] void throw_errno(std::string_view what);

/// Passes on the result of a system call, or throws if it failed.
template <class Result>
Result checked(Result result, std::string_view what) {
  if (result < 0) throw_errno(what);
  return result;
}

/// Closes on exec. What it creates is private to the user.
descriptor open_file(const std::string& path, int flags);

/// The same, but empty if there is no such file.
descriptor open_if_exists(const std::string& path, int flags);

/// It closes on exec, and is no standard stream.
descriptor duplicate(int fd);

/// `openat2`, with these `RESOLVE_` flags. Empty if it fails, with the cause in `errno`.
descriptor open_without_links(int from, const std::string& path, int flags, std::uint64_t resolve);

struct stat status_of(int fd);

/// A name by which the kernel reaches an open file, even one that has no other.
std::string path_of(int fd);

/// For a process that has forked and will run no other program.
void close_all_but(std::vector<int> kept);

struct pipe_ends {
  descriptor read;
  descriptor write;
};
pipe_ends make_pipe();
std::pair<descriptor, descriptor> make_socket_pair();

descriptor make_local_socket();
/// `bind` or `connect`, to a socket in a folder whose path may be too long for an address.
int bind_in(const descriptor& socket, const std::string& folder, std::string_view name);
int connect_in(const descriptor& socket, const std::string& folder, std::string_view name);

/// A file in memory, to be read from its start.
descriptor memory_file(std::string_view contents = {});

/// Blocks these signals, which are then read from the descriptor.
descriptor take_over_signals(std::initializer_list<int> signals);

/// Whether a read would return at once, now or within that time.
bool is_readable(int fd, std::chrono::milliseconds patience = {});

void write_all(int fd, std::string_view bytes, std::string_view what = "write");
/// One write. Returns how much it took.
std::size_t write_some(int fd, std::string_view bytes, std::string_view what);
/// Returns how much it filled, which is less than all only at the end of the file.
std::size_t read_into(int fd, std::uint64_t offset, std::span<char> buffer);

/// Fewer than `size` bytes only at the end of the file.
std::string read_at(int fd, std::uint64_t offset, std::size_t size);

std::string read_to_end(int fd);
std::optional<std::string> read_if_exists(const std::string& path);

/// At most that much of a regular file. Empty if there is none to be read.
std::optional<std::string> start_of_file(const std::string& path, std::size_t max_bytes);

/// Like `mkdir -p`, with mode 0700 for each folder that it creates.
void make_private_folders(const std::string& path);

/// Writes over the start of the file and does not truncate it, so reserved room is used.
void write_synced(const std::string& path, std::string_view bytes);

/// Makes a file's contents, or a folder's entries, survive a power cut.
void sync_path(const std::string& path);

/// Locks the whole file until its last descriptor closes. False if another description holds it.
bool try_lock(const descriptor& file);

/// Asks without taking the lock, so looking never gets in the way of `try_lock`.
bool is_locked(const descriptor& file);

}  // namespace bulkhead::os
