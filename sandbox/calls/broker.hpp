#pragma once

/// Takes the system calls that the filter has stopped, and makes them itself.
///
/// To look at a call and let it go on would be no wall, since another thread could change its path
/// in between. The broker works on its own copy. It is inside the same walls as the command,
/// and follows a command's paths only there.

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "sandbox/calls/filter.hpp"
#include "sandbox/calls/socket_calls.hpp"

namespace bulkhead::os {

/// What lies outside the walls, where no command can reach it.
struct broker_files {
  broker_files(const confinement& cell, const view& shown, int gate);

  descriptor turn;
  descriptor ports;
  int gate;
  std::optional<changes::store> changes;
};

class broker {
 public:
  /// Starts its thread, which is under no restriction that this one takes on later.
  broker(const view& shown, const broker_files& files, broker_listener& listener);
  broker(const broker&) = delete;
  broker& operator=(const broker&) = delete;

  /// Puts this thread, and all that it starts, under the filter.
  void watch_this_thread();

  /// No call is served while the result is held, so the umask and the folder are this thread's.
  [[nodiscard]] std::unique_lock<std::mutex> begin_command(const std::string& terminal,
                                                           full_space full, changes::heading change,
                                                           const secret_mask& secrets);
  bool has_change();
  /// Finishes what the command has left to be done. Once it is over, that includes its change.
  void catch_up(bool is_over);

 private:
  struct slow_call {
    std::uint64_t id;
    std::thread worker;
    std::atomic<bool> is_done = false;
  };

  void serve();
  /// `call` is null if something else has woken us.
  void attend(const seccomp_notif* call, bool has_closings);
  int patience_ms() const;
  call_outcome perform(const seccomp_notif& call);
  void answer(std::uint64_t id, const std::function<call_outcome()>& work);
  void begin_slow(std::uint64_t id, std::function<call_outcome()> work);
  void review_slow_calls();

  const watched_calls watched_;
  const int turn_;
  broker_listener& listener_;
  std::mutex mutex_;  // For the next four.
  bool is_over_ = false;
  command_record record_;
  file_calls files_;
  socket_calls sockets_;
  std::list<slow_call> slow_calls_;
  std::optional<steady_clock::time_point> next_duty_;
  std::atomic<int> calls_ = -1;
};

}  // namespace bulkhead::os
