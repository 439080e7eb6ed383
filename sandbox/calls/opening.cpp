/// The part of `file_calls` that hands out descriptors.

#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <system_error>

#include "base/path.hpp"
#include "base/process.hpp"
#include "sandbox/calls/file_calls.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;
using changes::intent;

/// Only about the way to a file, which has been found by the time that it is opened.
constexpr int finding_flags = O_CREAT | O_EXCL | O_NOFOLLOW;

const std::string draft_suffix = ".unchecked";

bool changes(int flags) {
  return (flags & (O_ACCMODE | O_TRUNC)) != 0;
}

intent intent_of(int flags) {
  if ((flags & O_TRUNC) != 0) return intent::rewrite;
  return (flags & O_APPEND) != 0 ? intent::append : intent::update;
}

descriptor reopen(int entry, int flags, mode_t mode = 0) {
  return descriptor{
      checked(::open(path_of(entry).c_str(), flags | O_NOCTTY | O_CLOEXEC, mode), "open")};
}

bool is_of_a_process(const std::string& path) {
  return path.starts_with("/proc/") && std::isdigit(static_cast<unsigned char>(path[6])) != 0;
}

}  // namespace

call_outcome file_calls::open(const caller& from, path_argument at, int flags, mode_t mode) {
  const bool must_be_new = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
  const auto last =
      must_be_new || (flags & O_NOFOLLOW) != 0 ? final_link::keep : final_link::follow;
  located_path file;
  try {
    file = locate(from, at, last);
  } catch (const std::system_error& error) {
    // Its folder may be there outside.
    const auto written =
        error.code().value() == ENOENT && (flags & O_CREAT) != 0 ? from.text(at.index) : "";
    if (written.starts_with('/') &&
        shown_.access.at(normal_path("/", written)) < access_level::read)
      listener_.refused({normal_path("/", written), cause::out_of_reach});
    throw;
  }
  call_outcome outcome;
  if ((flags & O_TMPFILE) == O_TMPFILE) {
    if (shown_.access.at(file.existing().path) != access_level::shared)
      guard_.allow_writing(joined(file.path, "#"));
    note_growth(file.path);
    const callers_umask theirs{from};
    outcome.file = reopen(file.entry.get(), flags & ~O_NOFOLLOW, without_set_id(mode));
  } else if (file.ends_in_slash && (flags & O_CREAT) != 0) {
    fail_call(EISDIR);
  } else if (!file.entry && (flags & O_CREAT) != 0) {
    outcome.file = create(from, file, flags, without_set_id(mode));
  } else {
    if (must_be_new) fail_call(EEXIST);
    outcome = open_existing(from, std::move(file), flags & ~finding_flags);
  }
  outcome.closes_on_exec = (flags & O_CLOEXEC) != 0;
  return outcome;
}

call_outcome file_calls::open_existing(const caller& from, located_path file, int flags) {
  const auto mode = file.existing().status.st_mode;
  if (S_ISLNK(mode)) fail_call(ELOOP);
  if (S_ISDIR(mode) && changes(flags)) fail_call(EISDIR);
  if (is_in_own_proc(file.path)) fail_call(EACCES);
  if (S_ISCHR(mode) && file.status.st_rdev == makedev(5, 0)) {
    const auto terminal = from.terminal();  // Its /dev/tty is not ours.
    if (terminal == 0) return {.error = ENXIO};
    return {open_file("/dev/pts/" + std::to_string(minor(terminal)), flags | O_NOCTTY)};
  }
  const auto level = shown_.access.at(file.path);
  if (file.has_no_name() || level == access_level::device || is_own_shared(file, false)) {
    // There is nothing to guard.
  } else if (!changes(flags)) {
    if (const auto copy = shown_.stand_ins.find(file.path);
        copy != shown_.stand_ins.end() && level < access_level::read)
      return {memory_file(copy->second)};
    // With namespaces, the folders that lead to what is shown are the sandbox's own.
    const bool is_own =
        shown_.kind == sandbox_kind::namespaces && !shown_.access.lies_in_shown_folder(file.path);
    if (!is_own && (level < access_level::read || is_within(file.path, "/dev/pts")))
      fail_call(EACCES);
  } else if (is_of_a_process(file.path)) {
    if (file.name.ends_with("id_map") || file.name == "setgroups")
      return {from.open_in_own_user_namespace(file, flags)};
  } else {
    require_own_name(file);
    guard_.allow_writing(file.path);
    note_growth(file.path);
    if (S_ISREG(mode)) {
      auto watch = record_.about_to(intent_of(flags), file);
      auto opened = reopen(file.entry.get(), flags);
      watch.until_closed();
      return {std::move(opened)};
    }
  }
  if (S_ISFIFO(mode) && (flags & O_NONBLOCK) == 0 && file.path.starts_with('/')) {
    return {.slow_part = [entry = std::make_shared<descriptor>(std::move(file.entry)), flags] {
      return call_outcome{reopen(entry->get(), flags), (flags & O_CLOEXEC) != 0};
    }};
  }
  // The kernel finds a terminal's other end by the name that it was opened under.
  if (file.path != "/dev/ptmx") return {reopen(file.entry.get(), flags)};
  auto master = open_file(file.path, flags | O_NOCTTY);
  if (unsigned number = 0; ::ioctl(master.get(), TIOCGPTN, &number) == 0)
    own_shared_.insert("/dev/pts/" + std::to_string(number));
  return {std::move(master)};
}

descriptor file_calls::create(const caller& from, const located_path& file, int flags,
                              mode_t mode) {
  note_growth(file.path);
  if (guard_.is_git_settings(file.path)) return begin_draft(from, file, flags, mode);
  try {
    if (!is_own_shared(file, true)) guard_.allow_writing(file.path);
  } catch (const refused_change& refusal) {
    if (!is_checkout(from, refusal)) throw;
    listener_.refused({refusal.path, cause::left_out_of_checkout, refusal.detail});
    return memory_file();
  }
  auto watch = record_.about_to(intent::rewrite, file);
  const callers_umask theirs{from};
  descriptor made{
      checked(::openat(file.folder.get(), file.name.c_str(), flags | O_NOFOLLOW | O_CLOEXEC, mode),
              "open")};
  if ((flags & O_ACCMODE) != O_RDONLY) watch.until_closed();
  return made;
}

/// A failure would end git's whole checkout, so such a file is dropped instead. Git still has it
/// then, which is not so after `stash pop` or `apply`.
bool file_calls::is_checkout(const caller& from, const refused_change& refusal) {
  const bool is_hook_in_tree =
      refusal.why == cause::git_hook && refusal.path.find("/.git/") == std::string::npos;
  return (refusal.why == cause::project_settings || refusal.why == cause::linked_settings ||
          is_hook_in_tree) &&
         from.is_git_doing({"checkout", "clone", "merge", "rebase", "reset", "restore", "switch"});
}

/// Git itself renames a finished file into place, but `cp` and `tar` write there directly.
descriptor file_calls::begin_draft(const caller& from, const located_path& file, int flags,
                                   mode_t mode) {
  const auto name = file.name + draft_suffix;
  guard_.allow_writing(file.path + draft_suffix);
  if (!closings_)
    closings_ = descriptor{checked(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "inotify")};
  const auto watch = record_.about_to(intent::make, file);
  const callers_umask theirs{from};
  descriptor draft{
      checked(::openat(file.folder.get(), name.c_str(), flags | O_EXCL | O_CLOEXEC, mode | S_IRUSR),
              "open")};
  drafts_[checked(::inotify_add_watch(closings_.get(), path_of(draft.get()).c_str(),
                                      IN_CLOSE_WRITE | IN_ONESHOT),
                  "inotify")] = file.path;
  // It is empty until then. A program that has closed it may look for it before we are done.
  const descriptor empty{
      ::openat(file.folder.get(), file.name.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, mode)};
  return draft;
}

command_record::watch file_calls::about_to_mark(const located_path& file) {
  // A draft is recorded under the name that it will get.
  const auto is_this = [&](const auto& each) { return each.second + draft_suffix == file.path; };
  return std::ranges::any_of(drafts_, is_this) ? command_record::watch{}
                                               : record_.about_to(intent::mark, file);
}

void file_calls::finish_drafts() {
  for (inotify_event event{};
       !drafts_.empty() && ::read(closings_.get(), &event, sizeof event) > 0;) {
    const auto closed = drafts_.extract(event.wd);
    if (!closed) continue;
    const auto& path = closed.mapped();
    const std::string folder{folder_of(path)};
    if (real_path(folder) != folder) continue;  // The command has moved it since.
    try {
      const auto watch = record_.about_to(intent::remove, path);
      guard_.finish_copy_of_git_settings(path + draft_suffix, path);
    } catch (const refused_change& refusal) {
      ::unlink((path + draft_suffix).c_str());
      listener_.refused(refusal);
    } catch (const std::system_error&) {
      // The command has removed it.
    }
  }
}

void file_calls::note_growth(const std::string& path) {
  const auto level = shown_.access.at(path);
  const bool is_scratch = level == access_level::scratch && !is_within(path, "/dev/shm");
  if (!is_scratch && !(level == access_level::write && shown_.has_share)) return;
  if (full_ == full_space::whole_share) throw refused_change{path, cause::share_is_full};
  if (is_scratch && full_ == full_space::scratch)
    throw refused_change{path, cause::scratch_is_full};
  listener_.wrote_counted_file();
}

}  // namespace bulkhead::os
