#pragma once

#include <sys/types.h>

#include <optional>

namespace bulkhead {

/// Whether a thread sleeps in `select`, `poll` or `epoll` for input from a terminal. Empty if we
/// may not look, as where the kernel lets only a process's ancestors trace it.
std::optional<bool> polls_terminal(pid_t thread);

/// Whether it sleeps in one of those at all, which anyone of its user may know.
bool is_in_poll(pid_t thread);

}  // namespace bulkhead
