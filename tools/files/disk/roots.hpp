#pragma once

/// The folders that file tools may reach.
///
/// A path is first resolved to one with no links or dots. That step is not trusted: the kernel
/// then opens exactly that path beneath its root, refusing any link on the way, so whatever is
/// swapped in between leads nowhere. Errors throw `std::system_error`, or `failure` to refuse.

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "tools/files/disk/cached_read.hpp"

namespace bulkhead::os {

/// One root, open for the length of a call. Its paths are relative, with no links or dots.
class root {
 public:
  root(std::string folder, bool is_first, std::vector<std::string> private_paths);

  /// Empty if it cannot be opened, with the cause in `errno`.
  descriptor try_open(const std::string& path, int flags) const;
  descriptor open(const std::string& path, int flags) const;
  /// Of a link itself. Empty if there is no such entry.
  std::optional<struct stat> status(const std::string& path) const;

  bool is_private(std::string_view path) const;
  std::string absolute(std::string_view path) const;
  /// As results give it: relative in the first root, else absolute.
  std::string shown(std::string_view path) const;

 private:
  std::string folder_;
  bool is_first_;
  std::vector<std::string> private_paths_;
  descriptor handle_;
};

struct rooted_path {
  os::root root;
  std::string path;

  std::string shown() const { return root.shown(path); }
  /// Throws if there is no such entry.
  struct stat status() const;
};

struct regular_file {
  descriptor handle;
  struct stat status;

  std::uint64_t size() const { return static_cast<std::uint64_t>(status.st_size); }
};

struct stat status_of(int fd);
/// Refuses a folder, a FIFO or a device.
void require_regular(const struct stat& status, const std::string& shown_path);
/// For reading. Anything but a regular file is refused without being opened.
regular_file open_regular(const rooted_path& file);

enum class last_link { follow, keep };

/// It never changes, so any thread may use it.
class roots {
 public:
  /// All are absolute and free of links. `private_paths` are out of reach even inside a root.
  roots(std::vector<std::string> writable, const std::vector<std::string>& read_only,
        std::vector<std::string> private_paths);

  /// `written` is absolute or starts at the first root. It need not exist.
  rooted_path locate(std::string_view written, last_link last = last_link::follow) const;
  rooted_path locate_writable(std::string_view written, last_link last = last_link::follow) const;
  /// Never blocks: see cached_read.hpp. Only the first root is tried. The path comes back as shown.
  std::optional<cached_file> read_if_cached(std::string_view written, std::size_t max_bytes) const;
  /// Whether moving an entry from or to here would move or replace a root or a private path.
  bool is_pinned(const rooted_path& entry) const;

 private:
  std::string resolve(std::string_view written, last_link last) const;
  bool leads_to_root(std::string_view absolute) const;

  std::vector<std::string> writable_;
  std::vector<std::string> folders_;  // Those, followed by the read-only ones.
  std::optional<dev_t> first_device_;
  std::vector<std::string> private_paths_;
};

}  // namespace bulkhead::os
