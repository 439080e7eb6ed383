#pragma once

/// The folders that file tools may reach.
///
/// A path is first resolved to one with no links or dots. That step is not trusted: the kernel
/// then opens exactly that path beneath its root, refusing any link on the way, so whatever is
/// swapped in between leads nowhere. Errors throw `std::system_error`, or `failure` to refuse.

#include <sys/stat.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "tools/files/disk/cached_read.hpp"

namespace bulkhead {
class workspace_sandbox;
namespace changes {
class recorder;
}
}  // namespace bulkhead

namespace bulkhead::os {

class sandbox_reach;

/// One root, open for the length of a call. Its paths are relative, with no links or dots.
class root {
 public:
  /// `name` is the folder as commands know it. `hider`, unless it is null, hides more below it.
  root(std::string folder, std::string name, bool is_first, std::vector<std::string> private_paths,
       std::shared_ptr<const sandbox_reach> hider);

  /// Empty if it cannot be opened, with the cause in `errno`.
  descriptor try_open(const std::string& path, int flags) const;
  descriptor open(const std::string& path, int flags) const;
  /// Of a link itself. Empty if there is no such entry.
  std::optional<struct stat> status(const std::string& path) const;

  /// Keeps that for as long as the call has this.
  void hold(std::shared_ptr<const void> lock) { lock_ = std::move(lock); }

  /// It is told of each change that is made through this root. Null where none is to be kept.
  changes::recorder* recorder = nullptr;

  bool is_private(std::string_view path) const;
  std::string absolute(std::string_view path) const;
  std::string for_commands(std::string_view path) const { return joined(name_, path); }
  /// As results give it: relative in the first root, else absolute.
  std::string shown(std::string_view path) const;

 private:
  std::string folder_;
  std::string name_;
  bool is_first_;
  std::vector<std::string> private_paths_;
  std::shared_ptr<const sandbox_reach> hider_;
  descriptor handle_;
  std::shared_ptr<const void> lock_;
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

/// Refuses a folder, a FIFO or a device.
void require_regular(const struct stat& status, const std::string& shown_path);
/// For reading. Anything but a regular file is refused without being opened.
regular_file open_regular(const rooted_path& file);

enum class last_link { follow, keep };
enum class entry_kind { file, folder };

/// It never changes, so any thread may use it.
class roots {
 public:
  /// All are absolute and free of links. `private_paths` are out of reach even inside a root.
  roots(std::vector<std::string> writable, const std::vector<std::string>& read_only,
        std::vector<std::string> private_paths,
        std::shared_ptr<const workspace_sandbox> sandbox = {}, bool has_commands = false);

  /// `written` is absolute or starts at the first root. It need not exist.
  rooted_path locate(std::string_view written, last_link last = last_link::follow) const;
  /// For a file that is to be written, or a folder that is to be made.
  rooted_path locate_writable(std::string_view written, entry_kind kind = entry_kind::file) const;
  /// A last link is not followed. The sandbox has yet to allow each entry there.
  rooted_path locate_removable(std::string_view written) const;
  /// Both ends of a move.
  std::pair<rooted_path, rooted_path> locate_move(std::string_view from, std::string_view to) const;
  /// Never blocks: see cached_read.hpp. Only the first root is tried. The path comes back as shown.
  std::optional<cached_file> read_if_cached(std::string_view written, std::size_t max_bytes) const;
  /// Whether moving an entry from or to here would move or replace a root or a private path.
  bool is_pinned(const rooted_path& entry) const;

 private:
  using reach = std::shared_ptr<const sandbox_reach>;  // Null with no sandbox.

  /// Where it says it is, if that is in the first root and all there may be read.
  std::optional<std::string> plainly_readable(std::string_view written) const;
  reach reach_for_change() const;
  rooted_path locate(std::string_view written, last_link last, const reach& more,
                     bool writes) const;
  rooted_path rooted(std::string_view written, const std::string& absolute, const reach& more,
                     bool writes) const;
  std::string resolve(std::string_view written, last_link last, const reach& more) const;
  bool leads_to_root(std::string_view absolute) const;

  std::vector<std::string> writable_;
  std::vector<std::string> folders_;   // Those, followed by the read-only ones.
  std::optional<dev_t> first_device_;  // Empty if no read may take the short way.
  std::vector<std::string> private_paths_;
  std::vector<std::string> password_files_;  // The user's, which may lead into a root at any time.
  std::shared_ptr<const workspace_sandbox> sandbox_;
  bool has_commands_;
};

}  // namespace bulkhead::os
