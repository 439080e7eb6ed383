#include "sandbox/calls/filter.hpp"

#include <linux/audit.h>
#include <linux/falloc.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <stdexcept>
#include <vector>

namespace bulkhead::os {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t native_architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t native_architecture = AUDIT_ARCH_AARCH64;
#elif defined(__riscv) && __riscv_xlen == 64
constexpr std::uint32_t native_architecture = AUDIT_ARCH_RISCV64;
#else
#error "Add this processor's name for its calling convention."
#endif
constexpr int x32_bit = 0x4000'0000;

/// A later call may be a new way to change a file, so it looks absent. Programs then use the old
/// way.
constexpr std::uint32_t newest_known_call = 456;

constexpr std::uint32_t allow = SECCOMP_RET_ALLOW;
constexpr std::uint32_t ask = SECCOMP_RET_USER_NOTIF;
constexpr std::uint32_t fail_with(std::uint32_t error) {
  return SECCOMP_RET_ERRNO | error;
}

constexpr std::uint32_t any_bit = ~std::uint32_t{0};
constexpr std::uint32_t changing_flags = O_WRONLY | O_RDWR | O_CREAT | O_TRUNC;

/// Libseccomp cannot say "all later calls", and takes longer to build this than a command to run.
class program {
 public:
  program() {
    load(offsetof(seccomp_data, arch));
    steps_.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, native_architecture, 1, 0));
    answer(ask);
    load(offsetof(seccomp_data, nr));
    answer_if(BPF_JSET, x32_bit, ask);
    answer_if(BPF_JGT, newest_known_call, fail_with(ENOSYS));
  }

  void on(std::initializer_list<std::uint32_t> calls, std::uint32_t action) {
    for (const auto call : calls) answer_if(BPF_JEQ, call, action);
  }

  /// If the low half of that argument passes the test, which is `BPF_JEQ` or `BPF_JSET`.
  void on(std::uint32_t call, std::size_t argument, std::uint16_t test, std::uint32_t value,
          std::uint32_t action) {
    steps_.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4));
    load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t));
    answer_if(test, value, action);
    load(offsetof(seccomp_data, nr));
  }

  long install(unsigned flags) {
    answer(allow);
    const sock_fprog filter{static_cast<unsigned short>(steps_.size()), steps_.data()};
    return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
  }

 private:
  void load(std::size_t offset) {
    steps_.push_back(BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset)));
  }
  void answer(std::uint32_t action) { steps_.push_back(BPF_STMT(BPF_RET | BPF_K, action)); }
  void answer_if(std::uint16_t test, std::uint32_t value, std::uint32_t action) {
    steps_.push_back({static_cast<std::uint16_t>(BPF_JMP | test | BPF_K), 0, 1, value});
    answer(action);
  }

  std::vector<sock_filter> steps_;
};

void watch_open(program& filter, std::uint32_t call, std::size_t flags,
                const watched_calls& watched) {
  filter.on(call, flags, BPF_JSET, O_PATH, allow);
  watched.reads ? filter.on({call}, ask) : filter.on(call, flags, BPF_JSET, changing_flags, ask);
}

void watch_files(program& filter, const watched_calls& watched) {
  watch_open(filter, SYS_openat, 2, watched);
  filter.on({SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_symlinkat, SYS_linkat, SYS_renameat2,
             SYS_truncate, SYS_fchmod, SYS_fchmodat, fchmodat2_call, SYS_setxattr, SYS_lsetxattr,
             SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr, SYS_bind},
            ask);
  if (watched.times_and_owners) filter.on({SYS_utimensat, SYS_fchown, SYS_fchownat}, ask);
  if (watched.cuts) {
    filter.on({SYS_ftruncate}, ask);
    filter.on(SYS_fallocate, 1, BPF_JSET, ~std::uint32_t{FALLOC_FL_KEEP_SIZE}, ask);
  }
#ifdef SYS_renameat
  filter.on({SYS_renameat}, ask);
#endif
#ifdef SYS_open
  watch_open(filter, SYS_open, 1, watched);
  filter.on({SYS_creat, SYS_mkdir, SYS_mknod, SYS_unlink, SYS_rmdir, SYS_symlink, SYS_link,
             SYS_rename, SYS_chmod},
            ask);
  if (watched.times_and_owners) {
    filter.on({SYS_chown, SYS_lchown}, ask);
    filter.on({SYS_utime, SYS_utimes, SYS_futimesat}, fail_with(ENOSYS));
  }
#endif
}

void watch_sockets(program& filter, const watched_calls& watched) {
  filter.on(SYS_socket, 0, BPF_JEQ, AF_VSOCK, fail_with(EAFNOSUPPORT));  // No namespace holds it.
  filter.on({SYS_connect, SYS_listen}, ask);
  if (!watched.new_sockets) return;
  filter.on({SYS_socket, SYS_socketpair}, ask);
  // With this flag, sending connects.
  filter.on(SYS_sendto, 3, BPF_JSET, MSG_FASTOPEN, fail_with(EOPNOTSUPP));
  filter.on(SYS_sendmsg, 2, BPF_JSET, MSG_FASTOPEN, fail_with(EOPNOTSUPP));
  filter.on(SYS_sendmmsg, 3, BPF_JSET, MSG_FASTOPEN, fail_with(EOPNOTSUPP));
  if (!watched.datagrams) return;
  filter.on(SYS_sendto, 5, BPF_JSET, any_bit, ask);
  filter.on(SYS_recvfrom, 5, BPF_JSET, any_bit, ask);
  // Resolvers give no flag, unlike most programs that pass messages all the time.
  filter.on(SYS_recvmsg, 2, BPF_JEQ, 0, ask);
}

program filter_for(const watched_calls& watched) {
  program filter;
  watch_files(filter, watched);
  watch_sockets(filter, watched);
  // The first four would get round the broker. Keyrings may hold the user's Kerberos tickets.
  filter.on({SYS_openat2, SYS_io_uring_setup, SYS_io_uring_enter, SYS_open_by_handle_at,
             SYS_add_key, SYS_request_key, SYS_keyctl},
            fail_with(ENOSYS));
  // A mount, in a user namespace of the command's own, would give a file another name.
  filter.on({SYS_mount, SYS_umount2, SYS_pivot_root, SYS_open_tree, SYS_move_mount, SYS_fsopen,
             SYS_fspick, SYS_mount_setattr},
            fail_with(EPERM));
  if (watched.refuses_system_v) {
    filter.on({SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
               SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_unlink},
              fail_with(ENOSYS));
  }
  // The broker could not read the calls of a process that had hidden its memory.
  filter.on(SYS_prctl, 0, BPF_JEQ, PR_SET_DUMPABLE, fail_with(0));
  filter.on(SYS_ioctl, 1, BPF_JEQ, TIOCSTI, fail_with(EPERM));
  return filter;
}

}  // namespace

bool is_native(std::uint32_t architecture, int number) {
  return architecture == native_architecture && (number & x32_bit) == 0;
}

descriptor install_filter(const watched_calls& watched) {
  // Without the second, older kernels slow down every process that has a filter.
  constexpr unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  // From Linux 5.19 on, this keeps a signal from having a call repeated that the broker has made.
  auto listener = filter_for(watched).install(flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV);
  if (listener < 0 && errno == EINVAL) listener = filter_for(watched).install(flags);
  if (listener < 0 && errno == EBUSY)
    throw std::runtime_error{
        "the server itself runs in a sandbox that watches its system calls, and there can be only "
        "one"};
  return descriptor{static_cast<int>(checked(listener, "seccomp"))};
}

}  // namespace bulkhead::os
