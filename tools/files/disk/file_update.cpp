#include "tools/files/disk/file_update.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>

#include "base/draft.hpp"
#include "base/failure.hpp"
#include "base/lease.hpp"
#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "tools/files/disk/recording.hpp"

namespace bulkhead::os {
namespace {

constexpr int never_waiting = O_NONBLOCK | O_NOCTTY;
/// Long enough for a program that opens a file, adds a line and closes it.
constexpr milliseconds brief_use{100};
/// For such a program, when it has begun too late for the change to be called off.
constexpr milliseconds late_use{2000};
/// What such a program adds is carried over in memory, and a sparse file can be of any size.
constexpr std::size_t max_late_bytes = std::size_t{8} << 20;

/// Within one tick of the clock, a reused inode of the same size would repeat an old version.
void make_newer(int file, const timespec& old) {
  const auto written = status_of(file).st_mtim;
  if (written.tv_sec != old.tv_sec || written.tv_nsec > old.tv_nsec) return;
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {old.tv_sec, old.tv_nsec + 1}}};
  ::futimens(file, times.data());
}

void write_at(int file, std::size_t offset, std::string_view bytes, const std::string& shown) {
  checked(::lseek(file, static_cast<off_t>(offset), SEEK_SET), shown);
  write_all(file, bytes, shown);
}

failure changed_by_another(const std::string& shown) {
  return {error_class::conflict,
          in_quotes(shown) +
              " was changed by another program just now, so nothing was written. Read it again."};
}

failure open_elsewhere(const std::string& shown) {
  return {error_class::conflict,
          "Nothing was written: another program has " + in_quotes(shown) +
              " open for writing, and what it writes could be lost. Try again once it has ended."};
}

/// A program that began to open a file as it was being replaced gets the old one. This lets it
/// finish, and brings what it did to the new one, ahead of what it does next.
void follow_latecomer(lease& on_old, int old_file, std::string_view old, int new_file,
                      const std::string& shown) {
  const lease on_new{new_file, lease::against::everyone, brief_use};
  on_old.release();
  const lease finished{old_file, lease::against::writers, late_use};
  const auto size = static_cast<std::size_t>(status_of(old_file).st_size);
  if (size > old.size() + max_late_bytes) {
    throw failure{error_class::conflict,
                  fmt::format("Another program opened {} just as it was replaced, and made the old "
                              "file {} bytes long, which is too much to carry over. The file has "
                              "your change but not that program's: run that again.",
                              in_quotes(shown), size)};
  }
  const auto now = read_at(old_file, 0, size);
  const bool has_appended = now.starts_with(old);
  if (!has_appended) checked(::ftruncate(new_file, 0), shown);
  checked(::fcntl(new_file, F_SETFL, O_APPEND), shown);
  write_all(new_file, std::string_view{now}.substr(has_appended ? old.size() : 0), shown);
  checked(::fdatasync(new_file), shown);
  if (finished.was_refused()) {
    throw failure{error_class::conflict,
                  "Another program opened " + in_quotes(shown) +
                      " just as it was replaced, and still writes to the old file. Restart that "
                      "program, and read the file again."};
  }
  if (!has_appended) throw changed_by_another(shown);
}

}  // namespace

std::string version_of(const struct stat& status) {
  const auto facts =
      fmt::format("{} {} {}.{} {}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                  status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  return fmt::format("v{:012x}", std::hash<std::string>{}(facts) >> 16);
}

file_update::file_update(const rooted_path& file, parents missing, patience caller,
                         std::string own_folder)
    : file_(file),
      name_(file.path.empty() ? "." : name_in_folder(file.path)),
      caller_(std::move(caller)),
      own_folder_(std::move(own_folder)),
      folder_(file.root, std::string{folder_of(file.path)}, missing) {
  folder_.take_turn(caller_);
  before_ = look();
  if (!before_) return;
  require_regular(*before_, file.shown());
  // A rename would replace a read-only file without asking.
  checked(check_writable(folder_.get(), name_.c_str()), file.shown());
}

struct stat file_update::replace(std::string_view bytes) const {
  const auto watch = about_to(changes::intent::rewrite, file_.root, file_.path);
  return before_ ? change(std::nullopt, bytes) : create(bytes);
}

struct stat file_update::revise(std::string_view old, std::string_view bytes) const {
  const auto watch = about_to(changes::intent::rewrite, file_.root, file_.path);
  return before_ ? change(old, bytes) : create(bytes);
}

struct stat file_update::append(std::string_view bytes) const {
  const auto watch = about_to(changes::intent::append, file_.root, file_.path);
  if (!before_) return create(bytes);
  const auto file = file_.root.open(file_.path, O_WRONLY | O_APPEND | never_waiting);
  const auto start = status_of(file.get());
  require_regular(start, file_.shown());
  caller_.require_wanted();
  auto rest = bytes;
  try {
    while (!rest.empty()) rest.remove_prefix(write_some(file.get(), rest, file_.shown()));
    checked(::fdatasync(file.get()), file_.shown());
  } catch (const std::system_error&) {
    // What another program appended meanwhile is not ours to take back.
    if (std::cmp_equal(status_of(file.get()).st_size - start.st_size, bytes.size() - rest.size())) {
      checked(::ftruncate(file.get(), start.st_size), file_.shown());
    }
    throw;
  }
  return status_of(file.get());
}

struct stat file_update::create(std::string_view bytes) const {
  const auto shown = file_.shown();
  draft next{folder_.get(), 0666, shown};
  write_all(next.get(), bytes, shown);
  checked(::fsync(next.get()), shown);
  require_unchanged();
  next.publish(name_);
  checked(::fsync(folder_.get()), shown);
  return status_of(next.get());
}

struct stat file_update::change(std::optional<std::string_view> old, std::string_view bytes) const {
  const auto shown = file_.shown();
  const auto& before = before_.value();
  auto current = file_.root.try_open(file_.path, O_RDONLY | never_waiting);
  const bool has_writer = lease{current.get(), lease::against::writers, brief_use}.was_refused();
  if (has_writer && old) throw open_elsewhere(shown);
  if (has_writer || before.st_nlink > 1) {
    current = {};
    return overwrite(bytes, !has_writer);
  }

  draft next{folder_.get(), 0600, shown};
  write_all(next.get(), bytes, shown);
  copy_metadata(current.get(), before, next.get(), shown);
  make_newer(next.get(), before.st_mtim);
  checked(::fsync(next.get()), shown);

  lease on_old{current.get(), lease::against::writers, brief_use};
  if (on_old.was_refused()) throw open_elsewhere(shown);
  require_unchanged();
  next.publish_over(name_, own_folder_);
  checked(::fsync(folder_.get()), shown);
  if (old && current && (on_old.is_awaited() || status_of(current.get()).st_size != before.st_size))
    follow_latecomer(on_old, current.get(), *old, next.get(), shown);
  return status_of(next.get());
}

struct stat file_update::overwrite(std::string_view bytes, bool waits_for_others) const {
  const auto shown = file_.shown();
  const auto file = file_.root.open(file_.path, O_WRONLY | never_waiting);
  const lease alone{file.get(), lease::against::everyone,
                    waits_for_others ? brief_use : milliseconds{0}};
  const auto start = status_of(file.get());
  require_regular(start, shown);
  if (waits_for_others) require_unchanged();
  caller_.require_wanted();
  // What makes it longer goes first, so that a full disk is met while the old bytes are whole.
  const auto overlap = std::min(bytes.size(), static_cast<std::size_t>(start.st_size));
  try {
    write_at(file.get(), overlap, bytes.substr(overlap), shown);
  } catch (const std::system_error&) {
    checked(::ftruncate(file.get(), start.st_size), shown);
    throw;
  }
  try {
    if (std::cmp_less(bytes.size(), start.st_size))
      checked(::ftruncate(file.get(), static_cast<off_t>(bytes.size())), shown);
    write_at(file.get(), 0, bytes.substr(0, overlap), shown);
    make_newer(file.get(), start.st_mtim);
    checked(::fsync(file.get()), shown);
  } catch (const std::system_error& error) {
    throw failure{error_class::io_failed,
                  printable(error.what()) + ". It may be partly written: write it again."};
  }
  return status_of(file.get());
}

std::optional<struct stat> file_update::look() const {
  struct stat status {};
  if (::fstatat(folder_.get(), name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) return status;
  if (errno != ENOENT) throw_errno(file_.shown());
  return std::nullopt;
}

/// Editors and commands do not take our lock.
void file_update::require_unchanged() const {
  const auto now = look();
  if (now.has_value() != before_.has_value() || (now && version_of(*now) != version_of(*before_)))
    throw changed_by_another(file_.shown());
  caller_.require_wanted();
}

}  // namespace bulkhead::os
