// crash_at server|keeper STEP NOTE PROGRAM ARGS...
//
// Becomes PROGRAM, and has it or one of its keepers killed with SIGKILL just before the STEPth
// system call that changes a file or tells another process something. NOTE is created if it came
// to that. The program is the released one, with no hooks of its own.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace {

namespace fs = std::filesystem;

bool is_step(pid_t thread) {
  static const std::set<std::uint64_t> on_descriptors{
      SYS_write, SYS_writev,    SYS_pwrite64,  SYS_sendto,    SYS_sendmsg,
      SYS_fsync, SYS_fdatasync, SYS_ftruncate, SYS_fallocate, SYS_bind};
  static const std::set<std::uint64_t> others{
#ifdef SYS_mkdir
      SYS_mkdir,   SYS_link,   SYS_unlink,   SYS_rename,
#endif
      SYS_mkdirat, SYS_linkat, SYS_unlinkat, SYS_renameat,
      SYS_mknodat, SYS_chdir,  SYS_kill,     SYS_pidfd_send_signal};
  static const std::set<std::uint64_t> makes_pipe{
#ifdef SYS_pipe
      SYS_pipe,
#endif
      SYS_pipe2};
  __ptrace_syscall_info call{};
  ::ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call);
  if (call.op != PTRACE_SYSCALL_INFO_ENTRY) return false;
  // A sanitizer tests whether memory can be read by writing it to a new pipe, thousands of times.
  static std::map<pid_t, bool> has_new_pipe;
  if (std::exchange(has_new_pipe[thread], makes_pipe.contains(call.entry.nr)) &&
      call.entry.nr == SYS_write)
    return false;
  if (call.entry.nr == SYS_openat) return (call.entry.args[2] & O_CREAT) != 0;
  if (!on_descriptors.contains(call.entry.nr)) return others.contains(call.entry.nr);
  // The event log and wake-ups come at no fixed point, and would shift the numbers of the steps.
  std::error_code closed;
  const std::string target = fs::read_symlink(
      "/proc/" + std::to_string(thread) + "/fd/" + std::to_string(call.entry.args[0]), closed);
  return !target.starts_with("anon_inode") && target != "/dev/null" && !target.ends_with(".jsonl");
}

/// Returns the thread that is about to take the step, or 0 if the server ends first.
pid_t run_to_step(pid_t server, bool counts_keepers, int steps_left) {
  for (;;) {
    int status = 0;
    const pid_t thread = ::waitpid(-1, &status, __WALL);
    if (thread < 0 || (thread == server && !WIFSTOPPED(status))) return 0;
    if (!WIFSTOPPED(status)) continue;
    const bool is_keeper =
        !fs::exists("/proc/" + std::to_string(server) + "/task/" + std::to_string(thread));
    const bool at_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
    const bool at_event = status >> 16 != 0;
    if (at_call && is_keeper == counts_keepers && is_step(thread) && --steps_left == 0)
      return thread;
    // A keeper is followed through the fork by which it leaves the server. Its commands are not.
    const pid_t session = ::getsid(thread);
    if (at_event && session != thread && session != ::getsid(server))
      ::ptrace(PTRACE_SETOPTIONS, thread, 0, PTRACE_O_TRACESYSGOOD);
    const auto resume = is_keeper == counts_keepers ? PTRACE_SYSCALL : PTRACE_CONT;
    ::ptrace(resume, thread, 0, at_call || at_event ? 0 : WSTOPSIG(status));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 5) return 2;
  const bool counts_keepers = std::string_view{argv[1]} == "keeper";
  const pid_t server = ::getpid();
  ::prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  sigset_t seized;
  sigemptyset(&seized);
  sigaddset(&seized, SIGUSR1);
  ::sigprocmask(SIG_BLOCK, &seized, nullptr);
  if (::fork() != 0) {
    while (::sigwaitinfo(&seized, nullptr) < 0) {
    }
    ::execv(argv[4], argv + 4);
    return 127;
  }
  ::closefrom(0);
  const long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE |
                       (counts_keepers ? PTRACE_O_TRACEVFORK | PTRACE_O_TRACEFORK : 0);
  if (::ptrace(PTRACE_SEIZE, server, 0, options) != 0) return ::kill(server, SIGKILL);
  ::ptrace(PTRACE_INTERRUPT, server, 0, 0);
  ::kill(server, SIGUSR1);
  if (const pid_t victim = run_to_step(server, counts_keepers, std::stoi(argv[2]))) {
    std::ofstream{argv[3]} << victim;
    ::kill(victim, SIGKILL);
  }
  ::_exit(0);  // Which lets go of the others.
}
