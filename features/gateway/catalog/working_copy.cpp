// It is a copy because an overlay would need namespaces, and would let a changed file hide the
// pinned one for good.

#include "features/gateway/catalog/working_copy.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "base/draft.hpp"
#include "base/file_copy.hpp"
#include "base/file_digest.hpp"
#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "base/record.hpp"
#include "base/untrusted_tree.hpp"
#include "features/gateway/catalog/package.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;

using entry_list = std::vector<package_entry>;

std::string encode(const entry_list& entries) {
  std::string bytes;
  for (const auto& [path, kind, value, size] : entries)
    bytes += os::record{"entry"}
                 .add("path", path)
                 .add("kind", kind)
                 .add("value", value)
                 .add("bytes", size)
                 .encode();
  return bytes;
}

entry_list decode(std::string_view bytes) {
  entry_list entries;
  while (const auto each = os::record::take(bytes))
    entries.push_back({each->text("path"), each->text("kind"), each->text("value"),
                       static_cast<std::uint64_t>(each->number("bytes"))});
  return entries;
}

/// Such a file of the package is only where the server's data starts from.
bool is_data(const package_entry& entry) {
  static const RE2 name{R"((?i)\.(jsonl?|db|sqlite3?|txt|csv|ya?ml|log)$)"};
  return entry.kind.starts_with('6') && RE2::PartialMatch(entry.path, name) &&
         os::name_in_folder(entry.path) != "package.json";
}

bool is_code(const std::string& name) {
  static const RE2 loaded{R"(\.(pyc?|pth|so|[mc]?js|node)$|^package\.json$)"};
  return RE2::PartialMatch(name, loaded);
}

/// All else is read-only, so that a write fails and is not lost at the next start.
mode_t mode_of(const package_entry& file) {
  return static_cast<mode_t>(std::stoul(file.kind, nullptr, 8)) & (is_data(file) ? 0666 : 0555);
}

/// The server may be running and laying links meanwhile, so none is followed.
class copy_folder {
 public:
  explicit copy_folder(const fs::path& path) : top_(os::open_file(path, O_PATH | O_NOFOLLOW)) {}

  void drop_if_unchanged(const package_entry& entry) const {
    const auto parent =
        os::open_without_links(top_.get(), os::joined(".", os::folder_of(entry.path)), O_PATH, 0);
    const std::string name{os::name_in_folder(entry.path)};
    if (entry.kind == "folder") {
      ::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
    } else if (parent && holds(parent, entry)) {
      ::unlinkat(parent.get(), name.c_str(), 0);
    }
  }

  /// What one version has written must not run in the next.
  void set_code_aside() const {
    os::visit_tree(top_.get(), ".",
                   [](int folder, const std::string& name, const struct stat& status) {
                     if (S_ISDIR(status.st_mode) || !is_code(name)) return;
                     name.ends_with(".pyc") ? void(::unlinkat(folder, name.c_str(), 0))
                                            : os::move_aside(folder, name);
                   });
  }

  /// False if the original is no longer as `entry` says.
  bool restore(const package_entry& entry, const fs::path& originals) const {
    if (entry.kind == "folder") return static_cast<bool>(os::make_way(top_.get(), entry.path));
    const auto parent = os::make_way(top_.get(), os::folder_of(entry.path));
    const std::string name{os::name_in_folder(entry.path)};
    const auto is_there = [&] {
      return ::faccessat(parent.get(), name.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0;
    };
    if (is_data(entry) ? is_there() : holds(parent, entry)) return true;
    os::move_aside(parent.get(), name);
    if (entry.kind == "link") {
      os::checked(::symlinkat(entry.value.c_str(), parent.get(), name.c_str()), entry.path);
    } else {
      const auto original =
          os::open_file(originals / entry.path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
      os::draft copy{parent.get(), mode_of(entry), entry.path};
      os::append_copy(original.get(), 0, entry.bytes, copy.get(), entry.path);
      copy.publish(name);
    }
    return holds(parent, entry);
  }

 private:
  static bool holds(const os::descriptor& parent, const package_entry& entry) {
    const std::string name{os::name_in_folder(entry.path)};
    if (entry.kind == "link")
      return os::link_target(os::joined(os::path_of(parent.get()), name)) == entry.value;
    const auto file = os::open_without_links(parent.get(), name, O_RDONLY | O_NONBLOCK, 0);
    if (!file) return false;
    const auto status = os::status_of(file.get());
    if (!S_ISREG(status.st_mode) || std::cmp_not_equal(status.st_size, entry.bytes) ||
        os::sha256_of(file.get()) != entry.value)
      return false;
    return (status.st_mode & ALLPERMS) == mode_of(entry) ||
           ::fchmod(file.get(), mode_of(entry)) == 0;
  }

  os::descriptor top_;
};

}  // namespace

std::optional<fs::path> working_copy(const package_launch& package, const fs::path& place,
                                     const std::stop_token& stop) {
  const auto pinned = checked_entries(package.folder, package.sha256, stop);
  if (!pinned) return std::nullopt;
  const auto path = place / "package";
  os::make_private_folders(path);
  const auto turn = os::lock_file(place / "lock");
  const copy_folder copy{path};

  const auto list =
      place / "entries";  // What in the copy is the package's, and not the server's data.
  if (const auto earlier = decode(os::read_if_exists(list).value_or("")); earlier != *pinned) {
    std::for_each(earlier.rbegin(), earlier.rend(),
                  [&](const package_entry& each) { copy.drop_if_unchanged(each); });
    copy.set_code_aside();
    os::write_whole(list, encode(*pinned));
  }
  for (const auto& each : *pinned) {
    if (stop.stop_requested()) throw std::runtime_error{"it is no longer wanted"};
    if (!copy.restore(each, package.folder))
      throw std::runtime_error{"its package changed while it was being copied"};
  }
  return path;
}

}  // namespace bulkhead
