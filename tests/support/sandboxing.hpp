#pragma once

/// Tests run a second time with BULKHEAD_TEST_SANDBOX set: as an ordinary user, and with --sandbox.

#include <sys/types.h>

#include <string>
#include <vector>

namespace bulkhead::testing {

bool is_sandboxed();

/// Does nothing unless we are root.
void become_ordinary_user();

/// The pids in a text that commands wrote, as we know them. A sandbox numbers its processes itself,
/// so a job's id must come before its pids; there 1 stands for the keeper, as $PPID does outside.
/// A process that has ended gives a pid that no process has.
std::vector<pid_t> pids_in(const std::string& text);

}  // namespace bulkhead::testing
