#include "tools/files/disk/roots.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/failure.hpp"
#include "base/names.hpp"
#include "base/utf8.hpp"
#include "tools/files/disk/lease.hpp"

namespace bulkhead::os {
namespace {

constexpr int max_links = 40;  // As in the kernel.

void require_usable(std::string_view written) {
  if (written.find('\0') != std::string_view::npos) {
    throw failure{error_class::invalid_argument, "A path cannot hold a NUL character."};
  }
}

/// A client that sees only the text of replies knows a name with control characters by its
/// spelling there. An entry that really has that name comes first.
std::string entry_in(const std::string& folder, const std::string& name) {
  const auto exists = [](const std::string& path) {
    struct stat status {};
    return ::lstat(path.c_str(), &status) == 0;
  };
  auto entry = joined(folder, name);
  if (name.find('\\') == std::string::npos || exists(entry)) return entry;
  auto other = joined(folder, with_controls_restored(name));
  return exists(other) ? other : entry;
}

std::string shown_in_first_root(std::string_view path) {
  if (is_within(path, "~")) return "./" + shown_name(path);  // It is not the home folder.
  return shown_name(path.empty() ? "." : path);
}

}  // namespace

root::root(std::string folder, bool is_first, std::vector<std::string> private_paths)
    : folder_(std::move(folder)),
      is_first_(is_first),
      private_paths_(std::move(private_paths)),
      handle_(open_without_links(AT_FDCWD, folder_, O_PATH | O_DIRECTORY, 0)) {
  if (!handle_) throw_errno(folder_);
}

descriptor root::try_open(const std::string& path, int flags) const {
  if (is_private(path)) {
    errno = EACCES;
    return {};
  }
  return open_past_lease(handle_.get(), path.empty() ? "." : path, flags, RESOLVE_BENEATH);
}

descriptor root::open(const std::string& path, int flags) const {
  auto opened = try_open(path, flags);
  if (!opened) throw_errno(shown(path));
  return opened;
}

std::optional<struct stat> root::status(const std::string& path) const {
  const auto entry = try_open(path, O_PATH | O_NOFOLLOW);
  struct stat found {};
  if (!entry || ::fstat(entry.get(), &found) != 0) return std::nullopt;
  return found;
}

bool root::is_private(std::string_view path) const {
  return is_within_any(path, private_paths_);
}

std::string root::absolute(std::string_view path) const {
  return joined(folder_, path);
}

std::string root::shown(std::string_view path) const {
  return is_first_ ? shown_in_first_root(path) : shown_name(absolute(path));
}

struct stat rooted_path::status() const {
  return status_of(root.open(path, O_PATH | O_NOFOLLOW).get());
}

struct stat status_of(int fd) {
  struct stat status {};
  checked(::fstat(fd, &status), "stat");
  return status;
}

void require_regular(const struct stat& status, const std::string& shown_path) {
  if (S_ISREG(status.st_mode)) return;
  if (S_ISLNK(status.st_mode)) throw std::system_error{ELOOP, std::generic_category(), shown_path};
  throw failure{
      error_class::invalid_argument,
      in_quotes(shown_path) + (S_ISDIR(status.st_mode)
                                   ? " is a folder, not a file. fs_tree lists it."
                                   : " is a FIFO, socket or device, not a regular file.")};
}

regular_file open_regular(const rooted_path& file) {
  // Merely opening a FIFO or a device has effects. The second look is for one swapped in since.
  require_regular(file.status(), file.shown());
  regular_file opened{file.root.open(file.path, O_RDONLY | O_NONBLOCK | O_NOCTTY), {}};
  opened.status = status_of(opened.handle.get());
  require_regular(opened.status, file.shown());
  return opened;
}

roots::roots(std::vector<std::string> writable, const std::vector<std::string>& read_only,
             std::vector<std::string> private_paths)
    : writable_(std::move(writable)),
      folders_(writable_),
      first_device_(local_device(folders_.front())),
      private_paths_(std::move(private_paths)) {
  folders_.insert(folders_.end(), read_only.begin(), read_only.end());
}

std::optional<cached_file> roots::read_if_cached(std::string_view written,
                                                 std::size_t max_bytes) const {
  require_usable(written);
  if (written.starts_with('~') || written.find('\\') != std::string_view::npos) return std::nullopt;
  // A path with no dots, which the kernel opens with no links, is where it says it is.
  const auto absolute =
      written.starts_with('/') ? std::string{written} : joined(folders_.front(), written);
  const auto has = [closed = absolute + '/'](std::string_view part) {
    return closed.find(part) != std::string::npos;
  };
  if (!first_device_ || has("//") || has("/./") || has("/../") ||
      !is_within(absolute, folders_.front()) || is_within_any(absolute, private_paths_)) {
    return std::nullopt;
  }
  auto file = os::read_if_cached(absolute, *first_device_, max_bytes);
  if (!file) return std::nullopt;
  file->path = shown_in_first_root(below(absolute, folders_.front()));
  return file;
}

rooted_path roots::locate(std::string_view written, last_link last) const {
  require_usable(written);
  const auto absolute = resolve(written, last);
  const auto folder = std::find_if(folders_.begin(), folders_.end(),
                                   [&](const auto& each) { return is_within(absolute, each); });
  if (folder == folders_.end()) {
    throw failure{
        error_class::denied,
        fmt::format("{} is outside the roots, or leads out of them. File tools reach: {}.",
                    in_quotes(written), fmt::join(folders_, ", "))};
  }
  std::vector<std::string> private_below;
  for (const auto& each : private_paths_) {
    if (is_within(absolute, each)) {
      throw failure{
          error_class::denied,
          in_quotes(written) + " belongs to the server itself: file tools do not reach it."};
    }
    if (is_within(each, *folder)) private_below.push_back(below(each, *folder));
  }
  return {root{*folder, folder == folders_.begin(), std::move(private_below)},
          below(absolute, *folder)};
}

rooted_path roots::locate_writable(std::string_view written, last_link last) const {
  auto found = locate(written, last);
  if (is_within_any(found.root.absolute(found.path), writable_)) return found;
  throw failure{error_class::denied,
                fmt::format("{} is in a read-only root. File tools change files in: {}.",
                            in_quotes(written), fmt::join(writable_, ", "))};
}

bool roots::is_pinned(const rooted_path& entry) const {
  const auto absolute = entry.root.absolute(entry.path);
  return leads_to_root(absolute) ||
         std::any_of(private_paths_.begin(), private_paths_.end(),
                     [&](const auto& each) { return is_within(each, absolute); });
}

bool roots::leads_to_root(std::string_view absolute) const {
  return std::any_of(folders_.begin(), folders_.end(),
                     [&](const auto& each) { return is_within(each, absolute); });
}

std::string roots::resolve(std::string_view written, last_link last) const {
  auto rest = path_meant(written);
  std::string resolved = rest.starts_with('/') ? "/" : folders_.front();
  for (int links = 0; !rest.empty();) {
    const auto name = rest.substr(0, rest.find('/'));
    rest.erase(0, rest.find_first_not_of('/', name.size()));
    if (name == "..") resolved.resize(std::max<std::size_t>(folder_of(resolved).size(), 1));
    if (name.empty() || name == "." || name == "..") continue;

    auto next = entry_in(resolved, name);
    const bool may_follow = !leads_to_root(next) && (last == last_link::follow || !rest.empty());
    const auto target = may_follow ? link_target(next) : std::nullopt;
    if (!target) {
      resolved = std::move(next);
      continue;
    }
    if (++links > max_links) {
      throw failure{error_class::invalid_argument,
                    in_quotes(written) + " leads into a loop of links."};
    }
    if (target->starts_with('/')) resolved = "/";
    rest = joined(*target, rest);
  }
  return resolved;
}

}  // namespace bulkhead::os
