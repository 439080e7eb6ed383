#include "sandbox/keyrings.hpp"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <vector>

#include "base/descriptor.hpp"

namespace bulkhead::os {
namespace {

struct calling_convention {
  std::uint32_t architecture;
  std::uint32_t add_key;  // request_key and keyctl have the next two numbers.
};

/// A process can make the calls of its processor's 32-bit mode too.
constexpr auto conventions = std::to_array<calling_convention>({{AUDIT_ARCH_X86_64, 248},
                                                                {AUDIT_ARCH_I386, 286},
                                                                {AUDIT_ARCH_AARCH64, 217},
                                                                {AUDIT_ARCH_ARM, 309},
                                                                {AUDIT_ARCH_RISCV64, 217}});
#if !defined(__x86_64__) && !defined(__i386__) && !defined(__aarch64__) && !defined(__arm__) && \
    !defined(__riscv)
#error "Add this processor to the conventions."
#endif
constexpr std::uint32_t x32_bit = 0x4000'0000;

}  // namespace

void deny_keyrings() {
  std::vector<sock_filter> steps;
  for (const auto& [architecture, add_key] : conventions) {
    steps.insert(steps.end(), {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, architecture, 0, 5),
                               BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                               BPF_STMT(BPF_ALU | BPF_AND | BPF_K, ~x32_bit),
                               BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, add_key, 0, 2),
                               BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, add_key + 2, 1, 0),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS)});
  }
  steps.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  const sock_fprog filter{static_cast<unsigned short>(steps.size()), steps.data()};
  // Without the flag, older kernels slow down every process that has a filter.
  checked(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter),
          "seccomp");
}

}  // namespace bulkhead::os
