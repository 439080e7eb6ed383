#include "tools/files/disk/folders.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/failure.hpp"
#include "base/file_lock.hpp"
#include "base/utf8.hpp"
#include "tools/files/disk/recording.hpp"

namespace bulkhead::os {
namespace {

constexpr int folder_flags = O_RDONLY | O_DIRECTORY;

}  // namespace

void patience::require_wanted() const {
  if (stop.stop_requested()) throw failure{error_class::client_cancelled, "Nothing was changed."};
}

bool patience::has_run_out() const {
  require_wanted();
  return steady_clock::now() >= deadline;
}

working_folder::working_folder(const root& within, std::string path, parents missing)
    : path_(std::move(path)), missing_(missing), made_{within, {}}, handle_(open(path_)) {}

void working_folder::take_turn(const patience& caller) {
  while (lock_unless(get(), holders::one, [&] { return caller.has_run_out(); })) {
    if (missing_ == parents::must_exist || made_.within.status(path_)) return;
    handle_ = open(path_);  // The change before ours made it, and failed.
    if (caller.has_run_out()) break;
  }
  throw failure{error_class::conflict, "Another program has locked the folder " +
                                           in_quotes(made_.within.shown(path_)) +
                                           ", so nothing was changed. Try again later."};
}

descriptor working_folder::open(const std::string& path) {
  const auto& within = made_.within;
  if (auto folder = within.try_open(path, folder_flags)) return folder;
  if (errno != ENOENT || path.empty() || missing_ == parents::must_exist)
    throw_errno(within.shown(path));
  const auto parent = open(std::string{folder_of(path)});
  const auto watch = about_to(changes::intent::make_folder, within, path);
  if (::mkdirat(parent.get(), std::string{name_in_folder(path)}.c_str(), 0777) == 0) {
    made_.paths.push_back(path);
  } else if (errno != EEXIST) {
    throw_errno(within.shown(path));
  }
  checked(::fsync(parent.get()), within.shown(path));
  return within.open(path, folder_flags);
}

working_folder::made_folders::~made_folders() {
  for (; !paths.empty(); paths.pop_back()) {
    const auto& path = paths.back();
    const auto parent = within.try_open(std::string{folder_of(path)}, O_PATH | O_DIRECTORY);
    const auto folder = within.try_open(path, folder_flags);
    // Whoever has the lock is about to put something there.
    if (folder && ::flock(folder.get(), LOCK_EX | LOCK_NB) != 0) return;
    const auto watch = about_to(changes::intent::remove, within, path);
    if (::unlinkat(parent.get(), std::string{name_in_folder(path)}.c_str(), AT_REMOVEDIR) != 0)
      return;
  }
}

}  // namespace bulkhead::os
