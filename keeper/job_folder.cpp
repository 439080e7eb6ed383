#include "keeper/job_folder.hpp"

#include <dirent.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <memory>

#include "base/path.hpp"

namespace bulkhead::os {
namespace {

constexpr std::string_view launch_file = "launch";
constexpr std::string_view lock_file = "lock";
constexpr std::string_view control_file = "control";
constexpr std::string_view cancel_file = "cancel";
constexpr std::string_view terminal_file = "terminal";
constexpr std::string_view marker_file = "started";
constexpr std::string_view marker_draft = "started.new";
constexpr std::string_view shell_file = "shell";
constexpr std::string_view seen_file = "seen";
constexpr std::string_view seen_draft = "seen.new";
constexpr std::string_view screen_file = "screen";
constexpr std::string_view exit_file = "exit";
constexpr std::string_view exit_draft = "exit.new";

bool exists(const std::string& path) {
  return static_cast<bool>(open_if_exists(path, O_PATH));
}

std::optional<record> record_in(std::string_view bytes) {
  return record::take(bytes);
}

/// Neither synced nor worth failing for.
bool leave_hint(const std::string& path, const record& hint) {
  const descriptor note{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)};
  const auto bytes = hint.encode();
  return std::cmp_equal(::write(note.get(), bytes.data(), bytes.size()), bytes.size());
}

/// It does not block.
descriptor make_socket() {
  return descriptor{
      checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket")};
}

}  // namespace

std::string job_folder::environment_marker() const {
  return std::string{job_id_variable} + '=' + path_.substr(path_.rfind('/') + 1);
}

void job_folder::create() const {
  make_private_folders(path_);
}

void job_folder::create_at(const std::string& shared_path) const {
  make_private_folders(shared_path);
  checked(::symlink(shared_path.c_str(), path_.c_str()), path_);
  sync_path(path_.substr(0, path_.rfind('/')));
}

bool job_folder::is_shared() const {
  struct stat status {};
  return ::lstat(path_.c_str(), &status) == 0 && S_ISLNK(status.st_mode);
}

void job_folder::remove() const {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing{::opendir(path_.c_str()), ::closedir};
  while (const auto* entry = listing ? ::readdir(listing.get()) : nullptr) {
    ::unlinkat(::dirfd(listing.get()), entry->d_name, 0);
  }
  if (::rmdir(path_.c_str()) == 0) return;
  if (const auto shared = link_target(path_)) {
    ::rmdir(shared->c_str());
    // While the shared folder is away the link stays, for a later search for strays.
    if (::access(std::string{folder_of(*shared)}.c_str(), F_OK) == 0) ::unlink(path_.c_str());
  }
}

// The environment waits in this file, which is deleted at the start. In the store, LMDB's freed
// pages would keep its secrets.
void job_folder::prepare(const launch& command) const {
  create();
  write_synced(file(launch_file), to_record(command).encode());
  sync_path(path_);
  sync_path(file(".."));
}

job_evidence job_folder::inspect() const {
  // A keeper locks, claims, records the exit and unlocks. Reading the claim before the lock and
  // the exit after it means that no moment of a healthy keeper's life looks like a lost job.
  const auto claim = read_if_exists(file(marker_file));
  job_evidence evidence{.claimed = claim || !exists(path_)};
  const auto lock = open_if_exists(file(lock_file), O_RDONLY);
  evidence.keeper_alive = lock && is_locked(lock);
  try {
    if (auto exit = read_record(exit_file)) evidence.exit = read_exit(*exit);
    const auto marker = claim ? record_in(*claim) : read_record(marker_file);
    if (marker && marker->kind() == "exit") {
      evidence.exit = read_exit(*marker);
    } else if (marker) {
      evidence.marker = read_start_marker(*marker);
    }
    const bool is_over =
        evidence.exit && (evidence.exit->processes_left == 0 || !evidence.keeper_alive);
    if (is_over) {
      evidence.seen = evidence.exit->seen;
    } else if (const auto seen = read_record(seen_file)) {
      evidence.seen = read_notes(*seen);
    }
    if (is_over || !evidence.keeper_alive)
      evidence.seen = {evidence.seen.blocked, evidence.seen.hosts, evidence.seen.unrecorded};
  } catch (const record::malformed&) {
    // A damaged record is no evidence, and must not hide the other jobs of a list.
  }
  return evidence;
}

bool job_folder::forestall(const command_exit& exit) const {
  const auto lock = lock_if_unclaimed();
  if (!lock) return false;
  const auto ending = to_record(exit).encode();
  write_synced(file(exit_draft), ending);  // Fail before the claim, if at all.
  mark_claimed(ending);  // Or a crash before the next step would make the job look lost.
  record_exit(exit);
  return true;
}

void job_folder::request_cancel() const {
  open_file(file(cancel_file), O_WRONLY | O_CREAT);
  sync_path(path_);
}

bool job_folder::is_cancel_requested() const {
  return exists(file(cancel_file));
}

bool job_folder::send_to_keeper(const record& message) const {
  const descriptor fifo{::open(file(control_file).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)};
  const auto bytes = message.encode();
  return fifo && ::write(fifo.get(), bytes.data(), bytes.size()) > 0;
}

record_channel job_folder::connect_to_terminal() const {
  auto socket = make_socket();
  if (connect_in(socket, path_, terminal_file) != 0) {
    if (errno == ECONNREFUSED || errno == ENOENT) return {};
    throw_errno("the job's keeper does not take input");
  }
  ::fcntl(socket.get(), F_SETFL, 0);
  return record_channel{std::move(socket)};
}

std::optional<record> job_folder::last_view() const {
  return read_record(screen_file);
}

void job_folder::sweep_processes() const {
  // A keeper that holds another lock of this name means that we are a copy, such as a backup.
  const auto marker = inspect().marker;
  if (marker && has_open(marker->keeper, file(lock_file).substr(path_.rfind('/')))) return;
  // A number names the job's session only while a process that we know is still in it.
  const auto shell = read_record(shell_file);
  const auto session = shell ? session_of(read_identity(*shell)) : std::nullopt;
  sweep(environment_marker(), session);
}

launch job_folder::read_launch() const {
  const auto fields = read_record(launch_file);
  if (!fields) throw record::malformed{"the job's launch record is missing"};
  return os::read_launch(*fields);
}

std::optional<job_folder::claim> job_folder::try_claim(const start_marker& marker,
                                                       bool has_terminal) const {
  auto lock = lock_if_unclaimed();
  if (!lock) return std::nullopt;
  if (::mkfifo(file(control_file).c_str(), 0600) != 0 && errno != EEXIST) throw_errno("mkfifo");
  // Open for writing too, or the FIFO would read as ended whenever a server lets go of it.
  record_channel control{open_file(file(control_file), O_RDWR | O_NONBLOCK)};
  descriptor listener;
  if (has_terminal) {  // Before the marker, so that a job that is seen to run can be typed into.
    listener = make_socket();
    ::unlink(file(terminal_file).c_str());
    checked(bind_in(listener, path_, terminal_file), file(terminal_file));
    checked(::listen(listener.get(), SOMAXCONN), "listen");
  }
  // Room for the exit record is taken now: the job may be what fills the disk.
  write_all(open_file(file(exit_draft), O_WRONLY | O_CREAT).get(), std::string(4096, '\n'));
  mark_claimed(to_record(marker).encode());
  return claim{std::move(lock), std::move(control), std::move(listener)};
}

void job_folder::note_shell(pid_t shell) const {
  leave_hint(file(shell_file), to_record(identify(shell).value_or(process_identity{})));
}

void job_folder::note_seen(const sandbox_notes& seen) const {
  if (leave_hint(file(seen_draft), to_record(seen)))
    ::rename(file(seen_draft).c_str(), file(seen_file).c_str());
}

void job_folder::note_last_view(const record& view) const {
  leave_hint(file(screen_file), view);
}

void job_folder::record_exit(const command_exit& exit) const {
  write_synced(file(exit_draft), to_record(exit).encode());
  checked(::rename(file(exit_draft).c_str(), file(exit_file).c_str()), file(exit_file));
  sync_path(path_);
}

std::string job_folder::file(std::string_view name) const {
  return path_ + '/' + std::string{name};
}

std::optional<record> job_folder::read_record(std::string_view name) const {
  return record_in(read_if_exists(file(name)).value_or(""));
}

descriptor job_folder::lock_if_unclaimed() const {
  auto lock = open_file(file(lock_file), O_RDWR | O_CREAT);
  if (!try_lock(lock) || exists(file(marker_file))) return {};
  return lock;
}

void job_folder::mark_claimed(std::string_view marker) const {
  // A link appears whole and fails if the name is taken. Once the name is durable the job cannot
  // run again; the contents matter only while the machine stays up.
  write_all(open_file(file(marker_draft), O_WRONLY | O_CREAT | O_TRUNC).get(), marker);
  checked(::link(file(marker_draft).c_str(), file(marker_file).c_str()), file(marker_file));
  ::unlink(file(marker_draft).c_str());
  ::unlink(file(launch_file).c_str());  // The environment in it may hold secrets.
  sync_path(path_);
}

}  // namespace bulkhead::os
