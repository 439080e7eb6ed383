#include "tools/files/disk/move.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/openat2.h>
#include <unistd.h>

#include <array>
#include <boost/range/adaptor/reversed.hpp>
#include <cstdio>
#include <filesystem>
#include <map>

#include "base/draft.hpp"
#include "base/failure.hpp"
#include "base/file_copy.hpp"
#include "base/lease.hpp"
#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "tools/files/disk/file_update.hpp"
#include "tools/files/disk/recording.hpp"

namespace bulkhead::os {
namespace {

std::pair<dev_t, ino_t> identity_of(const struct stat& status) {
  return {status.st_dev, status.st_ino};
}

/// One end of a move: an entry of an open folder, and all that is below it.
struct tree {
  int folder;
  std::string name;
  const rooted_path& place;

  std::string shown(const std::string& path) const {
    return place.root.shown(joined(place.path, path));
  }
  descriptor open(const std::string& path, int flags) const {
    return open_in_folder(joined(name, path), flags, path);
  }
  /// For the calls that take a folder and a name.
  std::pair<descriptor, std::string> parent_of(const std::string& path) const {
    const auto whole = joined(name, path);
    return {open_in_folder(joined(".", folder_of(whole)), O_PATH | O_DIRECTORY, path),
            std::string{name_in_folder(whole)}};
  }

 private:
  descriptor open_in_folder(const std::string& whole, int flags, const std::string& path) const {
    auto opened = open_past_lease(folder, whole, flags, RESOLVE_BENEATH | RESOLVE_NO_XDEV);
    if (opened) return opened;
    if (errno != EXDEV) throw_errno(shown(path));
    throw failure{error_class::invalid_argument,
                  "Nothing was moved: a file system is mounted at " + in_quotes(shown(path)) + '.'};
  }
};

/// A move between file systems.
class transfer {
 public:
  transfer(tree source, tree target, const patience& caller)
      : source_(std::move(source)),
        copy_{target.folder, draft_name(), target.place},
        final_name_(std::move(target.name)),
        caller_(caller) {}

  void run() {
    survey();
    if (S_ISREG(entries_.front().status.st_mode)) {
      copy_lone_file();
    } else {
      copy_tree();
    }
    checked(::fsync(copy_.folder), copy_.shown({}));
    remove_source();
  }

 private:
  struct entry {
    std::string path;
    struct stat status;
  };

  /// Lists the entries, each folder before what it holds, and makes sure that they can be removed.
  void survey() {
    checked(check_writable(source_.folder, "."), source_.shown({}));
    entries_.push_back({"", status_now("")});
    for (std::size_t index = 0; index < entries_.size(); ++index) {
      if (!S_ISDIR(entries_[index].status.st_mode)) continue;
      const auto path = entries_[index].path;
      const auto folder = source_.open(path, O_RDONLY | O_DIRECTORY);
      for (const auto& each : std::filesystem::directory_iterator{path_of(folder.get())}) {
        require_time();
        checked(check_writable(folder.get(), "."), source_.shown(path));
        const auto inner = joined(path, each.path().filename().native());
        entries_.push_back({inner, status_now(inner)});
      }
    }
  }

  void copy_lone_file() const {
    draft file{copy_.folder, 0600, copy_.shown({})};
    fill(entries_.front(), file.get());
    checked(::fsync(file.get()), copy_.shown({}));
    require_unchanged();
    file.publish(final_name_);
  }

  void copy_tree() try {
    remove_draft(copy_.folder);
    for (const auto& each : entries_) copy_entry(each);
    // Last, since filling a folder changes its time, and its mode might forbid that.
    for (auto each = entries_.rbegin(); each != entries_.rend(); ++each) {
      if (S_ISDIR(each->status.st_mode))
        fill(*each, copy_.open(each->path, O_RDONLY | O_DIRECTORY).get());
    }
    checked(::syncfs(copy_.folder), copy_.shown({}));
    require_unchanged();
    checked(::renameat2(copy_.folder, copy_.name.c_str(), copy_.folder, final_name_.c_str(),
                        RENAME_NOREPLACE),
            copy_.shown({}));
  } catch (...) {
    remove_draft(copy_.folder);
    throw;
  }

  void copy_entry(const entry& each) {
    require_time();
    const auto& [path, status] = each;
    const auto shown = copy_.shown(path);
    const auto [folder, name] = copy_.parent_of(path);
    if (S_ISDIR(status.st_mode)) {
      checked(::mkdirat(folder.get(), name.c_str(), 0700), shown);
    } else if (const auto first = first_name_of(each)) {
      const auto [first_folder, first_name] = copy_.parent_of(*first);
      checked(::linkat(first_folder.get(), first_name.c_str(), folder.get(), name.c_str(), 0),
              shown);
    } else if (S_ISREG(status.st_mode)) {
      const descriptor file{checked(
          ::openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
          shown)};
      fill(each, file.get());
    } else {
      copy_without_contents(each, folder.get(), name);
    }
  }

  /// Of a file that has been copied under another name.
  std::optional<std::string> first_name_of(const entry& each) {
    if (each.status.st_nlink < 2) return std::nullopt;
    const auto [known, is_new] = linked_.emplace(identity_of(each.status), each.path);
    return is_new ? std::nullopt : std::optional{known->second};
  }

  /// A link, FIFO, socket or device.
  void copy_without_contents(const entry& each, int folder, const std::string& name) const {
    const auto& [path, status] = each;
    const auto [old_folder, old_name] = source_.parent_of(path);
    const auto target = link_target(joined(path_of(old_folder.get()), old_name));
    checked(target ? ::symlinkat(target->c_str(), folder, name.c_str())
                   : ::mknodat(folder, name.c_str(), status.st_mode, status.st_rdev),
            copy_.shown(path));
    [[maybe_unused]] const auto refused =
        ::fchownat(folder, name.c_str(), status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW);
    const std::array times{status.st_atim, status.st_mtim};
    ::utimensat(folder, name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  }

  /// Makes an open file or folder like its original.
  void fill(const entry& each, int made) const {
    const auto& [path, status] = each;
    const auto shown = copy_.shown(path);
    const auto original = source_.open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (S_ISREG(status.st_mode)) {
      if (lease{original.get(), lease::against::writers, milliseconds{100}}.was_refused())
        throw in_use(path);
      append_copy(original.get(), 0, static_cast<std::uint64_t>(status.st_size), made, shown,
                  [this] { require_time(); });
    }
    copy_metadata(original.get(), status, made, shown);
    const std::array times{status.st_atim, status.st_mtim};
    ::futimens(made, times.data());
  }

  void require_unchanged() const {
    for (const auto& [path, status] : entries_) {
      if (version_of(status_now(path)) != version_of(status)) throw in_use(path);
    }
    caller_.require_wanted();
  }

  /// Only what was copied, and only as it was copied.
  void remove_source() const try {
    for (const auto& [path, status] : boost::adaptors::reverse(entries_)) {
      const bool is_folder = S_ISDIR(status.st_mode);
      if (const auto now = status_now(path);
          !is_folder && (now.st_ino != status.st_ino || now.st_size != status.st_size ||
                         now.st_mtim.tv_nsec != status.st_mtim.tv_nsec)) {
        throw std::system_error{EBUSY, std::generic_category(), source_.shown(path)};
      }
      const auto [folder, name] = source_.parent_of(path);
      checked(::unlinkat(folder.get(), name.c_str(), is_folder ? AT_REMOVEDIR : 0),
              source_.shown(path));
    }
  } catch (const std::system_error& error) {
    throw failure{error_class::io_failed,
                  fmt::format("It was copied to {}, but not all of it could be removed. {}. "
                              "Compare what is left with the copy.",
                              in_quotes(copy_.shown({})), printable(error.what()))};
  }

  struct stat status_now(const std::string& path) const {
    return status_of(source_.open(path, O_PATH | O_NOFOLLOW).get());
  }

  failure in_use(const std::string& path) const {
    return {error_class::conflict,
            "Nothing was moved: the move is a copy to another file system, and another program "
            "is changing " +
                in_quotes(source_.shown(path)) + ". Try again once it has ended."};
  }

  void require_time() const {
    caller_.require_wanted();
    if (steady_clock::now() < caller_.deadline) return;
    throw failure{error_class::tool_timeout,
                  "Nothing was moved: the copy to another file system takes longer than a call "
                  "may. Run mv with job_start."};
  }

  const tree source_;
  const tree copy_;
  const std::string final_name_;
  const patience& caller_;
  std::vector<entry> entries_;
  std::map<std::pair<dev_t, ino_t>, std::string> linked_;
};

}  // namespace

void move_entry(const rooted_path& from, const rooted_path& to, const patience& caller) {
  working_folder source{from.root, std::string{folder_of(from.path)}, parents::must_exist};
  working_folder target{to.root, std::string{folder_of(to.path)}, parents::create};
  // In a fixed order, so that opposite moves do not wait for each other.
  const auto order = identity_of(status_of(source.get())) <=> identity_of(status_of(target.get()));
  if (std::is_gt(order)) target.take_turn(caller);
  source.take_turn(caller);
  if (std::is_lt(order)) target.take_turn(caller);
  caller.require_wanted();

  const tree old_place{source.get(), std::string{name_in_folder(from.path)}, from};
  const tree new_place{target.get(), std::string{name_in_folder(to.path)}, to};
  const auto watch = about_to_move(from, to);
  if (::renameat2(old_place.folder, old_place.name.c_str(), new_place.folder,
                  new_place.name.c_str(), RENAME_NOREPLACE) == 0) {
    checked(::fsync(target.get()), to.shown());
  } else if (errno == EXDEV) {
    transfer{old_place, new_place, caller}.run();
  } else {
    throw_errno(to.shown());
  }
  checked(::fsync(source.get()), from.shown());
}

}  // namespace bulkhead::os
