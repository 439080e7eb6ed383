#pragma once

/// Tests run again with BULKHEAD_TEST_SANDBOX set: as an ordinary user, and without --no-sandbox.
/// If it is `landlock`, the kernel refuses them namespaces, as in a container.

#include <sys/types.h>

#include <string>
#include <vector>

namespace bulkhead::testing {

bool is_sandboxed();
bool has_namespaces();

/// Does nothing unless we are root.
void become_ordinary_user();

/// These hold for this process and all that it starts.
void refuse_namespaces();
void refuse_landlock();

/// The pids in a text that commands wrote, as we know them. A sandbox numbers its processes itself,
/// so a job's id must come before its pids; there $PPID stands for the keeper, as it does outside.
/// A process that has ended gives a pid that no process has.
std::vector<pid_t> pids_in(const std::string& text);

}  // namespace bulkhead::testing
