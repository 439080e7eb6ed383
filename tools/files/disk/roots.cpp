#include "tools/files/disk/roots.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/failure.hpp"
#include "base/lease.hpp"
#include "base/links.hpp"
#include "base/names.hpp"
#include "base/utf8.hpp"
#include "sandbox/users_git_files.hpp"
#include "tools/files/disk/sandbox_reach.hpp"

namespace bulkhead::os {
namespace {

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

root::root(std::string folder, std::string name, bool is_first,
           std::vector<std::string> private_paths, std::shared_ptr<const sandbox_reach> hider)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      is_first_(is_first),
      private_paths_(std::move(private_paths)),
      hider_(std::move(hider)),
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
  return is_within_any(path, private_paths_) ||
         (hider_ && !path.empty() && !hider_->access().shows(absolute(path)));
}

std::string root::absolute(std::string_view path) const {
  return joined(folder_, path);
}

std::string root::shown(std::string_view path) const {
  return is_first_ ? shown_in_first_root(path) : shown_name(for_commands(path));
}

struct stat rooted_path::status() const {
  return status_of(root.open(path, O_PATH | O_NOFOLLOW).get());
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
             std::vector<std::string> private_paths,
             std::shared_ptr<const workspace_sandbox> sandbox, bool has_commands)
    : writable_(std::move(writable)),
      folders_(writable_),
      first_device_(local_device(folders_.front())),
      private_paths_(std::move(private_paths)),
      sandbox_(std::move(sandbox)),
      has_commands_(has_commands) {
  folders_.insert(folders_.end(), read_only.begin(), read_only.end());
  if (!sandbox_) return;
  const auto& cell = sandbox_->cell;
  const access_map access{cell};
  // Where the home folder is shown, its dotfiles may link to anywhere.
  if (access.hides_within(folders_.front()) || access.lies_in_shown_folder(cell.home))
    first_device_.reset();
  if (cell.is_personal()) password_files_ = users_git_files::possible_passwords(cell.home);
}

std::optional<std::string> roots::plainly_readable(std::string_view written) const {
  require_usable(written);
  if (written.starts_with('~') || written.find('\\') != std::string_view::npos) return std::nullopt;
  auto absolute =
      written.starts_with('/') ? std::string{written} : joined(folders_.front(), written);
  const auto has = [closed = absolute + '/'](std::string_view part) {
    return closed.find(part) != std::string::npos;
  };
  if (!first_device_ || has("//") || has("/./") || has("/../") ||
      !is_within(absolute, folders_.front()) || is_within_any(absolute, private_paths_) ||
      !std::ranges::all_of(password_files_, [&](const auto& each) {
        return is_known_to_be_outside(each, folders_.front());
      })) {
    return std::nullopt;
  }
  return absolute;
}

std::optional<cached_file> roots::read_if_cached(std::string_view written,
                                                 std::size_t max_bytes) const {
  const auto absolute = plainly_readable(written);  // The kernel then opens it with no links.
  auto file = absolute ? os::read_if_cached(*absolute, *first_device_, max_bytes) : std::nullopt;
  if (file) file->path = shown_in_first_root(below(*absolute, folders_.front()));
  return file;
}

rooted_path roots::locate(std::string_view written, last_link last) const {
  if (!sandbox_) return locate(written, last, nullptr, false);
  const auto plain = plainly_readable(written);
  if (plain && resolve(written, last, nullptr) == plain)
    return rooted(written, *plain, nullptr, false);
  auto more = std::make_shared<const sandbox_reach>(*sandbox_, has_commands_,
                                                    sandbox_reach::purpose::reading);
  if (has_commands_ && more->access().at(resolve(written, last, more)) == access_level::none)
    more = more->with_all_that_commands_read();
  return locate(written, last, more, false);
}

rooted_path roots::locate_writable(std::string_view written, entry_kind kind) const {
  const auto more = reach_for_change();
  auto found = locate(written, last_link::follow, more, true);
  if (more)
    found.root.hold(more->allow(found.root.absolute(found.path), kind == entry_kind::folder));
  return found;
}

rooted_path roots::locate_removable(std::string_view written) const {
  return locate(written, last_link::keep, reach_for_change(), true);
}

std::pair<rooted_path, rooted_path> roots::locate_move(std::string_view from,
                                                       std::string_view to) const {
  const auto more = reach_for_change();
  std::pair ends{locate(from, last_link::keep, more, true),
                 locate(to, last_link::keep, more, true)};
  auto& [source, target] = ends;
  if (more)
    target.root.hold(
        more->allow(target.root.absolute(target.path), false, source.root.absolute(source.path)));
  return ends;
}

roots::reach roots::reach_for_change() const {
  return sandbox_ ? std::make_shared<const sandbox_reach>(*sandbox_, has_commands_) : nullptr;
}

rooted_path roots::locate(std::string_view written, last_link last, const reach& more,
                          bool writes) const {
  require_usable(written);
  return rooted(written, resolve(written, last, more), more, writes);
}

rooted_path roots::rooted(std::string_view written, const std::string& absolute, const reach& more,
                          bool writes) const {
  const auto refuse = [&](const std::string& cause) {
    if (more) more->refuse(absolute, writes, in_quotes(written) + cause);
    throw failure{error_class::denied, in_quotes(written) + cause};
  };
  if (const auto tmp = more ? more->tmp_around(absolute) : std::nullopt)
    return {root{tmp->target, tmp->link, false, {}, {}}, below(absolute, tmp->target)};
  const auto listed =
      std::ranges::find_if(folders_, [&](const auto& each) { return is_within(absolute, each); });
  const auto* rule = more ? &more->access().rule_for(absolute) : nullptr;
  if (listed == folders_.end() && (rule == nullptr || rule->level < access_level::read))
    refuse(fmt::format(" is outside the roots, or leads out of them. File tools reach: {}.",
                       fmt::join(folders_, ", ")));
  if (is_within_any(absolute, private_paths_))
    throw failure{
        error_class::denied,
        in_quotes(written) + " belongs to the server itself: file tools do not reach it."};
  if (rule != nullptr && rule->level < access_level::read) refuse(" is hidden by the sandbox.");
  if (writes &&
      (rule != nullptr ? rule->level != access_level::write : !is_within_any(absolute, writable_)))
    refuse(
        fmt::format(" is read-only. File tools change files in: {}.", fmt::join(writable_, ", ")));

  // A single file that is allowed is reached through its folder, of which all else is hidden.
  const bool is_lone_file = listed == folders_.end() && !std::filesystem::is_directory(rule->path);
  const auto folder = listed != folders_.end() ? *listed
                      : is_lone_file           ? normal_path(rule->path, "..")
                                               : rule->path;
  std::vector<std::string> private_below;
  for (const auto& each : private_paths_) {
    if (is_within(each, folder)) private_below.push_back(below(each, folder));
  }
  const bool hides = more && (is_lone_file || more->access().hides_within(folder));
  return {root{folder, folder, listed == folders_.begin(), std::move(private_below),
               hides ? more : nullptr},
          below(absolute, folder)};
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

/// It goes by the names that commands use, and gives the place on the disk.
std::string roots::resolve(std::string_view written, last_link last, const reach& more) const {
  const auto on_disk = [&](const std::string& path) { return more ? more->on_disk(path) : path; };
  auto rest = path_meant(written);
  std::string resolved = rest.starts_with('/') ? "/" : folders_.front();
  for (std::size_t links = 0; !rest.empty();) {
    const auto name = rest.substr(0, rest.find('/'));
    rest.erase(0, rest.find_first_not_of('/', name.size()));
    if (name == "..") resolved.resize(std::max<std::size_t>(folder_of(resolved).size(), 1));
    if (name.empty() || name == "." || name == "..") continue;

    auto next = entry_in(resolved, name);
    const bool may_follow = !leads_to_root(next) && (last == last_link::follow || !rest.empty());
    const auto target = may_follow ? link_target(on_disk(next)) : std::nullopt;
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
  return on_disk(resolved);
}

}  // namespace bulkhead::os
