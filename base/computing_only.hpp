#pragma once

#include <seccomp.h>

#include <stdexcept>
#include <vector>

namespace bulkhead::os {

/// For a helper that parses anyone's bytes outside the sandbox. From here on, a parser that they
/// take over can only compute, and use the descriptors that it has. The program must link
/// libseccomp.
inline void confine_to_computing(std::vector<const char*> allowed = {}) {
  auto* filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
  // Under a sanitizer, each `throw` calls sigaltstack.
  allowed.insert(allowed.end(), {"read", "write", "brk", "mmap", "mmap2", "mremap", "munmap",
                                 "futex", "sigaltstack", "exit_group"});
  for (const char* name : allowed)
    seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(name), 0);
  if (seccomp_load(filter) != 0) throw std::runtime_error{"its parser could not be confined"};
}

}  // namespace bulkhead::os
