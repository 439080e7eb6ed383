#include "base/process.hpp"

#include <dirent.h>
#include <sched.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <map>
#include <memory>
#include <set>
#include <system_error>
#include <tuple>

#include "base/path.hpp"

namespace bulkhead::os {
namespace {

template <class Number>
Number to_number(std::string_view text) {
  Number number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

/// It reads as empty for a moment of each exec, which is waited out.
std::string environment_of(pid_t pid) {
  if (auto variables = read_proc(pid, "environ"); !variables.empty()) return variables;
  for (int waits = 0; waits < 200 && read_entry(pid).value_or(process_entry{}).is_in_exec;
       ++waits) {
    ::usleep(1000);
  }
  return read_proc(pid, "environ");
}

/// Those among `processes` that `is_root` picks, and all below them.
template <class Predicate>
std::vector<process_entry> trees(const std::vector<process_entry>& processes, Predicate is_root) {
  std::vector<process_entry> found;
  std::multimap<pid_t, process_entry> by_parent;
  for (const auto& process : processes) {
    if (is_root(process)) {
      found.push_back(process);
    } else {
      by_parent.emplace(process.parent, process);
    }
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    const auto [first, last] = by_parent.equal_range(found[next].pid);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
  }
  return found;
}

std::vector<process_entry> living(std::vector<process_entry> processes) {
  std::erase_if(processes, [](const process_entry& process) { return process.has_exited; });
  return processes;
}

const std::string& boot_id() {
  static const auto id =
      read_if_exists("/proc/sys/kernel/random/boot_id").value_or("").substr(0, 36);
  return id;
}

std::optional<process_entry> entry_if_alive(const process_identity& process) {
  const auto entry = process.boot_id == boot_id() ? read_entry(process.pid) : std::nullopt;
  if (!entry || entry->has_exited || entry->start_ticks != process.start_ticks) return std::nullopt;
  return entry;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// `posix_spawn` can take a terminal only by opening it, which a sandbox's walls may not allow.
pid_t spawn_on_terminal(const spawn_request& request) {
  const auto argv = c_strings(request.argv);
  const auto env = c_strings(request.env);
  const auto count = static_cast<int>(request.descriptors.size());
  auto trouble = make_pipe();
  const pid_t pid = checked(::fork(), "cannot run " + request.argv.front());
  if (pid == 0) {
    const int report = ::fcntl(trouble.write.get(), F_DUPFD_CLOEXEC, count);
    for (int target = 0; const int fd : request.descriptors) {
      ::dup2(fd, target);
      ::fcntl(target++, F_SETFD, 0);
    }
    ::close_range(static_cast<unsigned>(count), ~0U, CLOSE_RANGE_CLOEXEC);
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    if (::setsid() > 0 && ::ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0)
      ::execvpe(request.program.c_str(), argv.data(), env.data());
    const int error = errno;
    ::_exit(::write(report, &error, sizeof error) > 0 ? 127 : 126);
  }
  trouble.write = {};
  int error = 0;
  if (TEMP_FAILURE_RETRY(::read(trouble.read.get(), &error, sizeof error)) <= 0) return pid;
  ::waitpid(pid, nullptr, 0);
  throw std::system_error{error, std::generic_category(), "cannot run " + request.argv.front()};
}

}  // namespace

std::string read_proc(pid_t pid, const char* file) {
  const auto path = "/proc/" + std::to_string(pid) + '/' + file;
  const descriptor opened{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!opened) return {};
  try {
    return read_to_end(opened.get());
  } catch (const std::system_error&) {
    return {};
  }
}

std::optional<std::uint64_t> number_after(std::string_view label, std::string_view text) {
  const auto at = text.find(label);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(std::min(text.find_first_not_of(" \t", at + label.size()), text.size()));
  return to_number<std::uint64_t>(text);
}

std::optional<process_entry> read_entry(pid_t pid) {
  const auto stat = read_proc(pid, "stat");
  // Field 2 is the name in parentheses, and a name can hold both spaces and parentheses.
  auto position = stat.rfind(')');
  std::vector<std::string_view> fields(3);  // Numbered as in proc(5).
  while ((position = stat.find(' ', position)) != std::string::npos) {
    fields.push_back(std::string_view{stat}.substr(++position));
  }
  if (fields.size() <= 34) return std::nullopt;
  // A process whose first thread has exited shows as a zombie while its other threads run.
  const bool has_exited = fields[3].starts_with('Z') && to_number<int>(fields[20]) <= 1;
  std::int64_t cpu_ticks = 0;
  for (std::size_t field = 14; field <= 17; ++field)
    cpu_ticks += to_number<std::int64_t>(fields[field]);
  return process_entry{.pid = pid,
                       .parent = to_number<pid_t>(fields[4]),
                       .group = to_number<pid_t>(fields[5]),
                       .session = to_number<pid_t>(fields[6]),
                       .start_ticks = to_number<std::int64_t>(fields[22]),
                       .cpu_ticks = cpu_ticks,
                       .resident_pages = to_number<std::uint64_t>(fields[24]),
                       .has_exited = has_exited,
                       // It has memory, and no code in it yet.
                       .is_in_exec = !fields[23].starts_with('0') && fields[26].starts_with('0'),
                       .caught_signals = to_number<std::uint64_t>(fields[34]),
                       .is_working = fields[3].starts_with('R') || fields[3].starts_with('D')};
}

std::optional<process_identity> identify(pid_t pid) {
  const auto entry = read_entry(pid);
  if (!entry) return std::nullopt;
  return process_identity{pid, entry->start_ticks, boot_id()};
}

descriptor open_process(const process_identity& process) {
  // Opened first and checked second, so the pid cannot change hands in between.
  descriptor pidfd{static_cast<int>(::syscall(SYS_pidfd_open, process.pid, 0))};
  return entry_if_alive(process) ? std::move(pidfd) : descriptor{};
}

std::optional<pid_t> session_of(const process_identity& process) {
  const auto entry = entry_if_alive(process);
  return entry ? std::optional{entry->session} : std::nullopt;
}

pid_t spawn(const spawn_request& request) {
  if (request.leads == spawn_request::session_on_terminal) return spawn_on_terminal(request);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  // One that an earlier copy would land on is first moved out of the way.
  int spare = static_cast<int>(request.descriptors.size());
  for (const int fd : request.descriptors) spare = std::max(spare, fd + 1);
  std::vector<int> sources = request.descriptors;
  for (int target = 0; auto& fd : sources) {
    if (fd >= target++) continue;
    posix_spawn_file_actions_adddup2(&actions, fd, spare);
    fd = spare++;
  }
  int target = 0;
  for (const int fd : sources) posix_spawn_file_actions_adddup2(&actions, fd, target++);
  posix_spawn_file_actions_addclosefrom_np(&actions, target);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  std::memset(&signals, 0xff, sizeof signals);  // sigfillset leaves out two that glibc ignores.
  posix_spawnattr_setsigdefault(&attributes, &signals);
  const int leads =
      request.leads == spawn_request::new_session ? POSIX_SPAWN_SETSID : POSIX_SPAWN_SETPGROUP;
  const int user = request.as_real_user ? POSIX_SPAWN_RESETIDS : 0;
  posix_spawnattr_setflags(&attributes, static_cast<short>(POSIX_SPAWN_SETSIGMASK |
                                                           POSIX_SPAWN_SETSIGDEF | leads | user));

  pid_t pid = 0;
  const int error = ::posix_spawnp(&pid, request.program.c_str(), &actions, &attributes,
                                   c_strings(request.argv).data(), c_strings(request.env).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error{error, std::generic_category(), "cannot run " + request.argv.front()};
  }
  return pid;
}

std::vector<std::pair<pid_t, ino_t>> all_pids() {
  const std::unique_ptr<DIR, int (*)(DIR*)> proc{::opendir("/proc"), ::closedir};
  if (!proc) throw_errno("/proc");
  std::vector<std::pair<pid_t, ino_t>> pids;
  while (const auto* file = ::readdir(proc.get())) {
    if (const auto pid = to_number<pid_t>(file->d_name)) pids.emplace_back(pid, file->d_ino);
  }
  return pids;
}

std::vector<process_entry> all_processes() {
  std::vector<process_entry> processes;
  for (const auto& [pid, inode] : all_pids()) {
    if (const auto entry = read_entry(pid)) processes.push_back(*entry);
  }
  return processes;
}

std::vector<process_entry> tree_below(pid_t ancestor, const std::vector<process_entry>& processes) {
  return trees(processes, [&](const process_entry& process) { return process.parent == ancestor; });
}

std::vector<std::string> open_paths_of(pid_t pid) {
  const auto folder = "/proc/" + std::to_string(pid) + "/fd";
  auto paths = names_in(folder);
  for (auto& each : paths) each = link_target(joined(folder, each)).value_or("");
  return paths;
}

bool has_open(const process_identity& process, std::string_view part) {
  return entry_if_alive(process) &&
         std::ranges::any_of(open_paths_of(process.pid),
                             [&](auto& path) { return path.find(part) != std::string::npos; });
}

std::string command_line_of(pid_t pid) {
  return read_proc(pid, "cmdline");
}

std::vector<pid_t> threads_of(pid_t pid) {
  std::vector<pid_t> threads;
  for (const auto& name : names_in("/proc/" + std::to_string(pid) + "/task"))
    threads.push_back(to_number<pid_t>(name));
  return threads;
}

std::vector<process_entry> descendants_of(pid_t ancestor) {
  return living(tree_below(ancestor, all_processes()));
}

void send_signal(const process_entry& process, int signal) {
  if (const auto pidfd = open_process({process.pid, process.start_ticks, boot_id()})) {
    ::syscall(SYS_pidfd_send_signal, pidfd.get(), signal, nullptr, 0);
  }
}

void signal_descendants(int signal, pid_t spared) {
  std::set<pid_t> groups;
  for (const auto& process : descendants_of(::getpid())) {
    if (process.pid == spared) continue;
    if (process.group <= 1 || process.group == ::getpgrp() || process.group == spared) {
      send_signal(process, signal);
    } else if (groups.insert(process.group).second) {
      ::kill(-process.group, signal);  // Having a member proves that the group is still ours.
    }
  }
}

void run_as_orphan(const std::function<void()>& work) {
  int is_subreaper = 0;
  ::prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  const pid_t parent = ::fork();
  if (parent == 0) {
    try {
      if (::fork() == 0) work();
    } catch (...) {
      ::_exit(1);  // It must not return into our code.
    }
    ::_exit(0);
  }
  if (parent > 0) ::waitpid(parent, nullptr, 0);
  ::prctl(PR_SET_CHILD_SUBREAPER, is_subreaper);
  checked(parent, "fork");
}

/// A thread cannot change its user namespace, so a process does, which shares our descriptors.
descriptor open_in_namespaces(const descriptor& spaces, int kinds,
                              const std::function<int()>& open) {
  int result = -ECHILD;
  auto work = [&] {
    const bool is_there =
        ::setns(spaces.get(), kinds) == 0 || (kinds == CLONE_NEWUSER && errno == EINVAL);
    result = is_there ? open() : -1;
    if (result < 0) result = -errno;
    return 0;
  };
  const auto run = [](void* given) { return (*static_cast<decltype(work)*>(given))(); };
  std::array<std::max_align_t, 2048> stack;
  const bool was_dumpable = ::prctl(PR_GET_DUMPABLE) == 1;
  const pid_t child =
      ::clone(run, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES, &work);
  ::waitpid(checked(child, "clone"), nullptr, __WALL);
  // Entering another user's namespace marks the memory that the child shared with us.
  if (was_dumpable) ::prctl(PR_SET_DUMPABLE, 1);
  if (result < 0)
    throw std::system_error{-result, std::generic_category(), "cannot enter the sandbox"};
  return descriptor{result};
}

void sweep(const std::string& marker, std::optional<pid_t> session) {
  const auto entry = '\0' + marker + '\0';
  std::set<pid_t> marked;
  std::set<pid_t> groups;
  std::set<pid_t> seen{::getpid()};
  std::vector<process_entry> victims;
  // All are stopped first. Another pass finds what forked during this one.
  for (std::size_t pass = 0, known = 0;
       pass < 100 && std::exchange(known, seen.size()) != seen.size(); ++pass) {
    const auto processes = all_processes();
    for (const auto& process : processes) {
      if (('\0' + environment_of(process.pid)).find(entry) == std::string::npos) continue;
      marked.insert(process.pid);
      groups.insert(process.group);
    }
    for (const auto& victim : living(trees(processes, [&](const process_entry& process) {
           return groups.contains(process.group) || process.session == session;
         }))) {
      if (!seen.insert(victim.pid).second) continue;
      send_signal(victim, SIGSTOP);
      victims.push_back(victim);
    }
  }
  // Those that the others were found by die last, so that a sweep which is cut short can be
  // repeated.
  const auto rank = [&](const process_entry& victim) {
    return std::tuple{marked.contains(victim.pid), -victim.start_ticks, -victim.pid};
  };
  std::sort(victims.begin(), victims.end(),
            [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
  for (const auto& victim : victims) send_signal(victim, SIGKILL);
}

}  // namespace bulkhead::os
