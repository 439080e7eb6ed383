#pragma once

/// Starting, recognising and finding processes.

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"

namespace bulkhead::os {

/// Names one process for all time. A pid alone does not: it is reused, and soon after a reboot.
struct process_identity {
  pid_t pid = 0;
  std::int64_t start_ticks = 0;
  std::string boot_id;
};

std::optional<process_identity> identify(pid_t pid);

/// A pidfd, which becomes readable when the process exits. Empty if that process is gone.
descriptor open_process(const process_identity& process);

/// Empty if that process is gone.
std::optional<pid_t> session_of(const process_identity& process);

/// Linux's limit on one argument or variable, less its terminator.
inline constexpr std::size_t max_exec_string_bytes = std::size_t{128} * 1024 - 1;

struct spawn_request {
  std::string program;  // Searched for in our own PATH unless it holds a slash.
  std::vector<std::string> argv;
  std::vector<std::string> env;
  std::vector<int> descriptors;  // The child's 0, 1, 2 and so on. It inherits no others.
  /// On a terminal, it leads a session whose controlling terminal is its descriptor 0.
  enum { new_group, new_session, session_on_terminal } leads = new_group;
  bool as_real_user = false;
};

/// The child starts with default signal handling and nothing blocked.
pid_t spawn(const spawn_request& request);

struct process_entry {
  pid_t pid;
  pid_t parent;
  pid_t group;
  pid_t session;
  std::int64_t start_ticks;
  std::int64_t cpu_ticks;  // With those of the children that it has reaped.
  std::uint64_t resident_pages;
  bool has_exited;  // It waits only to be reaped.
  bool is_in_exec;
  std::uint64_t caught_signals;  // A bit for each, from SIGHUP's up.
  bool is_working;               // It runs, or waits for a processor or a disk.

  bool catches(int signal) const { return (caught_signals >> (signal - 1) & 1) != 0; }
};

/// Empty if it is gone.
std::optional<process_entry> read_entry(pid_t pid);

/// A file of /proc/PID. Empty if the process is gone or not ours to look at.
std::string read_proc(pid_t pid, const char* file);

/// The number after `label` in the text of such a file.
std::optional<std::uint64_t> number_after(std::string_view label, std::string_view text);

/// Each with the inode of its folder in /proc, which tells it from an earlier owner of the pid.
std::vector<std::pair<pid_t, ino_t>> all_pids();
std::vector<process_entry> all_processes();

/// Those among `processes` that are below `ancestor`, zombies included.
std::vector<process_entry> tree_below(pid_t ancestor, const std::vector<process_entry>& processes);

/// The ids of its threads. `read_entry` and `read_proc` take those too.
std::vector<pid_t> threads_of(pid_t pid);

/// The paths of the files that it has open.
std::vector<std::string> open_paths_of(pid_t pid);
/// Whether one of those contains `part`.
bool has_open(const process_identity& process, std::string_view part);

/// Its arguments, each followed by a NUL. Empty if it is gone.
std::string command_line_of(pid_t pid);

/// The living processes below `ancestor`.
std::vector<process_entry> descendants_of(pid_t ancestor);

/// Does nothing if the pid has passed to another process since it was listed.
void send_signal(const process_entry& process, int signal);

/// To all that is below this process. A group of theirs gets it as one, which no fork outruns.
void signal_descendants(int signal, pid_t spared = 0);

/// Runs `work` in a new process, which is no child of ours even if we are a subreaper. Call it with
/// one thread.
void run_as_orphan(const std::function<void()>& work);

/// Calls `open` in those namespaces of a process or of a namespace's file, or in our own where that
/// is refused with `EINVAL` because we are in them. It returns as a system call does.
descriptor open_in_namespaces(const descriptor& spaces, int kinds,
                              const std::function<int()>& open);

/// Kills what a dead keeper left, as a best effort: processes with `marker` (NAME=value) in their
/// environment and their groups, the members of `session`, and all below those.
void sweep(const std::string& marker, std::optional<pid_t> session);

}  // namespace bulkhead::os
