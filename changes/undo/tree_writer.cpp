#include "changes/undo/tree_writer.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <system_error>

#include "base/draft.hpp"
#include "base/file_copy.hpp"
#include "base/file_lock.hpp"
#include "base/path.hpp"
#include "changes/store/copies.hpp"
#include "changes/undo/plan.hpp"
#include "changes/undo/undo.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::chrono::seconds patience_for_turn{5};
constexpr mode_t changing_names = S_IWUSR | S_IXUSR;

void set_mode(int entry, const std::string& path, mode_t mode) {
  if ((os::status_of(entry).st_mode & ALLPERMS) != (mode & ALLPERMS))
    os::checked(::chmod(os::path_of(entry).c_str(), mode & ALLPERMS), path);
}

/// The lock by which the file tools take turns in a folder. Any program can hold it for ever.
os::descriptor take_turn_in(const found_entry& folder, const std::string& path) {
  auto turn = folder.open(O_RDONLY);
  const auto deadline = steady_clock::now() + patience_for_turn;
  if (!os::lock_unless(turn.get(), os::holders::one,
                       [&] { return steady_clock::now() >= deadline; }))
    throw undo_refused{undo_refused::cause::conflict, {path}};
  return turn;
}

void make_without_contents(int folder, const std::string& path, const file_state& to) {
  const std::string name{os::name_in_folder(path)};
  if (to.is_link())
    return void(os::checked(::symlinkat(to.content.c_str(), folder, name.c_str()), path));
  os::checked(to.is_folder() ? ::mkdirat(folder, name.c_str(), to.mode & ACCESSPERMS)
                             : ::mkfifoat(folder, name.c_str(), to.mode & ACCESSPERMS),
              path);
  const auto made = os::open_without_links(folder, name, O_PATH, 0);
  set_mode(os::checked(made.get(), path), path, to.mode);
}

}  // namespace

tree_writer::tree_writer(const store& kept, std::size_t steps)
    : store_(kept), syncs_each_(steps <= max_single_syncs) {}

void tree_writer::mark(const std::string& path, mode_t mode) {
  const auto found = store_.files.find(path);
  if (!found.state.is_file() && !found.state.is_folder() && !S_ISFIFO(found.state.mode))
    throw std::system_error{ENOENT, std::generic_category(), path};
  set_mode(found.handle.get(), path, mode);
  if (syncs_each_ && !S_ISFIFO(found.state.mode))
    os::checked(::fsync(found.open(O_RDONLY).get()), path);
}

void tree_writer::put(const std::string& path, const file_state& from, const file_state& to) {
  const auto folder = folder_for(path);
  const auto turn = take_turn_in(folder, path);
  const opened_up rights{folder.handle.get(), changing_names};
  const auto contents = to.is_file() && to.length() > 0
                            ? os::open_file(store_.copy_of(to), O_RDONLY)
                            : os::descriptor{};
  const std::string name{os::name_in_folder(path)};
  const auto old = still_there(path, from);
  if (is_in_place(from, to)) {
    const auto file = old.open(O_WRONLY);
    os::checked(::ftruncate(file.get(), static_cast<off_t>(to.start)), path);
    return fill(file.get(), contents, path, to);
  }
  if (from.exists() && !(from.is_file() && to.is_file()))
    os::checked(::unlinkat(folder.handle.get(), name.c_str(), from.is_folder() ? AT_REMOVEDIR : 0),
                path);
  if (!to.exists()) return;
  if (!to.is_file()) return make_without_contents(folder.handle.get(), path, to);
  os::draft next{folder.handle.get(), 0600, path};
  if (from.is_file())
    os::copy_metadata(old.open(O_RDONLY).get(), os::status_of(old.handle.get()), next.get(), path);
  fill(next.get(), contents, path, to);
  if (!from.is_file()) return next.publish(name);
  still_there(path, from);  // An editor takes no turn.
  next.publish_over(name, store_.keeping.folder);
}

found_entry tree_writer::still_there(const std::string& path, const file_state& expected) const {
  auto found = store_.files.find(path);
  if (!is_as_planned(found.state, expected))
    throw undo_refused{undo_refused::cause::conflict, {path}};
  return found;
}

void tree_writer::link(const std::string& from, const std::string& path) {
  const auto folder = folder_for(path);
  const opened_up rights{folder.handle.get(), changing_names};
  const std::string name{os::name_in_folder(path)};
  const auto other = store_.files.find(from);
  ::unlinkat(folder.handle.get(), name.c_str(), 0);
  os::checked(::linkat(AT_FDCWD, os::path_of(other.handle.get()).c_str(), folder.handle.get(),
                       name.c_str(), AT_SYMLINK_FOLLOW),
              path);
}

void tree_writer::fill(int file, const os::descriptor& contents, const std::string& path,
                       const file_state& to) const {
  os::append_copy(contents.get(), 0, to.length(), file, path);
  set_mode(file, path, to.mode);
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, timespec_of(to.modified_ns)}};
  ::futimens(file, times.data());  // Only its owner may.
  if (syncs_each_) os::checked(::fsync(file), path);
}

void tree_writer::move(const std::string& from, const std::string& to) {
  const auto source = folder_for(from);
  const auto target = folder_for(to);
  const auto moved = store_.files.find(from);
  if (!moved.handle) throw std::system_error{ENOENT, std::generic_category(), from};
  const opened_up to_take{source.handle.get(), changing_names};
  const opened_up to_put{target.handle.get(), changing_names};
  const opened_up to_change_dots{moved.handle.get(), moved.state.is_folder() ? mode_t{S_IWUSR} : 0};
  const std::string old_name{os::name_in_folder(from)};
  const std::string new_name{os::name_in_folder(to)};
  // The plan has found the name free, which must do where the file system cannot promise it.
  const auto rename = [&](unsigned flags) {
    return ::renameat2(source.handle.get(), old_name.c_str(), target.handle.get(), new_name.c_str(),
                       flags);
  };
  if (rename(RENAME_NOREPLACE) != 0 && (errno != EINVAL || rename(0) != 0)) os::throw_errno(to);
}

void tree_writer::touch(const std::string& path) const {
  const auto found = store_.files.find(path);
  const auto entry = os::path_of(found.handle.get());
  const std::array times{timespec_of(now_ns()), timespec_of(now_ns())};
  // A large file is known by its time.
  if (found.state.is_file() && found.state.is_small() && !is_compiled(path))
    ::utimensat(AT_FDCWD, entry.c_str(), times.data(), 0);
  if (!found.state.is_folder()) return;
  for (const auto& name : os::names_in(entry)) touch(os::joined(path, name));
}

found_entry tree_writer::folder_for(const std::string& path) {
  const std::string name{parent_of(path)};
  auto folder = store_.files.find(name);
  if (!folder.state.is_folder()) throw std::system_error{ENOENT, std::generic_category(), name};
  if (syncs_each_) unsynced_folders_.insert(name);
  return folder;
}

void tree_writer::sync() {
  if (!syncs_each_) return store_.files.sync();
  for (const auto& path : std::exchange(unsynced_folders_, {})) {
    const auto folder = store_.files.find(path);
    if (folder.state.is_folder()) os::checked(::fsync(folder.open(O_RDONLY).get()), path);
  }
}

}  // namespace bulkhead::changes
