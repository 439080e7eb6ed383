#pragma once

/// The user, PID, network and IPC namespaces that a workspace's commands share.
///
/// Their first process, the holder, keeps them standing and holds a tenant to its share. It belongs
/// to no server and to no keeper. Each member is connected to its socket, and it ends with the last
/// of them.

#include <functional>
#include <stdexcept>
#include <string>

#include "base/record_channel.hpp"
#include "sandbox/view.hpp"

namespace bulkhead::os {

/// The kernel does not let us make them. The text has the cause and the remedy.
struct namespaces_refused : std::runtime_error {
  using runtime_error::runtime_error;
};

class shared_namespaces {
 public:
  /// Joins them, or makes them first. Call it with one thread. Throws `std::runtime_error`.
  /// Commands whose reads are checked have their own, since others could look through their /proc.
  shared_namespaces(const confinement& cell, bool has_reads_checked);

  /// Empty unless a command's keeper has them standing. Any thread may call it.
  static std::optional<shared_namespaces> if_standing(const std::string& folder);

  /// For the conversation of sandbox/share_watch.hpp.
  record_channel& holder() { return membership_; }

  /// False once the holder has been killed.
  bool is_standing() const;

  /// For a process that has forked. Only its children are in the PID namespace.
  void enter() const;
  /// For such a child. When it ends, the holder kills what it has left behind.
  void register_this_process() const;

  /// A folder of the holder's, which has /dev/pts and /dev/shm for all members.
  std::string holders_path(std::string_view path) const;
  /// Detached copies of those mounts. Call it after `enter`, in a mount namespace of its own.
  descriptor copy_of_mount(const std::string& path) const;

  /// Calls `open` in their network, for a socket.
  descriptor open_inside(const std::function<int()>& open) const;

  /// What a forked process must keep open.
  std::vector<int> descriptors() const { return {membership_.fd(), holder_.get()}; }

 private:
  shared_namespaces() = default;

  bool join(const std::string& folder, const std::string& name);

  record_channel membership_;
  pid_t holder_pid_ = 0;
  descriptor holder_;
};

/// Makes the namespaces and their holder, which takes members on this bound socket.
void start_holder(const descriptor& socket, const confinement& cell);

}  // namespace bulkhead::os
