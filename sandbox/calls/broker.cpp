#include "sandbox/calls/broker.hpp"

#include <malloc.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <system_error>

#include "base/path.hpp"

namespace bulkhead::os {
namespace {

using cause = refused_change::cause;

constexpr std::size_t max_slow_calls = 256;
constexpr int slow_call_review_ms = 100;
constexpr std::chrono::nanoseconds between_calls_of_burst{100'000};
constexpr int interruption = SIGUSR2;

/// From Linux 6.6 on, this has the two sides hand each other the processor directly.
constexpr unsigned long set_flags_request = _IOW(SECCOMP_IOC_MAGIC, 4, std::uint64_t);
constexpr unsigned long wakes_in_step = 1;

watched_calls watched_in(const view& shown, const broker_files& files) {
  const bool stands_in_for_walls =
      shown.kind == sandbox_kind::landlock || shown.has_reads_checked();
  return {.reads = shown.has_reads_checked(),
          .times_and_owners = stands_in_for_walls,
          .new_sockets = stands_in_for_walls,
          .datagrams = shown.kind == sandbox_kind::landlock,
          .cuts = files.changes.has_value(),
          .refuses_system_v = shown.kind == sandbox_kind::landlock};
}

int error_for(cause why) {
  if (why == cause::scratch_is_full) return ENOSPC;
  if (why == cause::share_is_full) return EDQUOT;
  if (why == cause::only_by_copying) return EXDEV;
  if (why == cause::read_only) return EROFS;
  return why == cause::datagram ? ENETUNREACH : EACCES;
}

/// The others may wait for a lease or a peer, which must not hold up the whole workspace.
bool needs_turn(const seccomp_data& call) {
#ifdef SYS_open
  if (call.nr == SYS_open) return (call.args[1] & O_CREAT) != 0;
#endif
  if (call.nr == SYS_openat) return (call.args[2] & O_CREAT) != 0;
  if (socket_calls::takes(call.nr)) return call.nr == SYS_bind;
  return call.nr != SYS_truncate && call.nr != SYS_ftruncate && call.nr != SYS_fallocate;
}

/// In a burst, a file is closed just before the next call, and can be looked at with that. A
/// wake-up of its own costs more than the look. The wait is short, since others may write the file
/// meanwhile.
void await_next_call(int calls) {
  constexpr timespec patience{.tv_nsec = between_calls_of_burst.count()};
  pollfd next{calls, POLLIN, 0};
  ::ppoll(&next, 1, &patience, nullptr);
}

}  // namespace

broker_files::broker_files(const confinement& cell, const view& shown, int gate)
    : turn(turn_at_names::open_for(cell)),
      ports(open_file(cell.folder + "/ports", O_RDWR | O_CREAT)),
      gate(gate) {
  if (cell.changes) changes.emplace(*cell.changes, shown.repositories);
}

broker::broker(const view& shown, const broker_files& files, broker_listener& listener)
    : watched_(watched_in(shown, files)),
      turn_(files.turn.get()),
      listener_(listener),
      record_(files.changes ? &*files.changes : nullptr, listener),
      files_(shown, record_, listener),
      sockets_(shown, files.gate, files.ports.get(), files_, listener) {
  struct sigaction interrupts {};
  interrupts.sa_handler = [](int) {};
  ::sigaction(interruption, &interrupts, nullptr);
  std::thread{[this] { serve(); }}.detach();
}

void broker::watch_this_thread() {
  const int calls = install_filter(watched_).release();
  ::ioctl(calls, set_flags_request, wakes_in_step);
  calls_ = calls;
  calls_.notify_one();
}

std::unique_lock<std::mutex> broker::begin_command(const std::string& terminal, full_space full,
                                                   changes::heading change,
                                                   const secret_mask& secrets) {
  std::unique_lock lock{mutex_};
  files_.begin_command(terminal, full);
  record_.begin_command(std::move(change), secrets);
  return lock;
}

bool broker::has_change() {
  const std::lock_guard lock{mutex_};
  return record_.has_begun();
}

void broker::catch_up(bool is_over) {
  std::unique_lock lock{mutex_};
  is_over_ = is_over && record_.has_begun();
  if (files_.drafts_fd() < 0 && !files_.has_stand_in_links() && !is_over_) return;
  lock.unlock();
  ::unlink("");  // Only the other thread may change files, and it does that before any call.
}

void broker::serve() {
  calls_.wait(-1);
  for (std::array sources{pollfd{calls_, POLLIN, 0}, pollfd{-1, POLLIN, 0}, pollfd{-1, POLLIN, 0}};
       ;) {
    const auto idle_since = steady_clock::now();
    ::poll(sources.data(), sources.size(), patience_ms());
    const bool is_in_burst = steady_clock::now() - idle_since < between_calls_of_burst;
    review_slow_calls();
    seccomp_notif call{};
    const bool has_call =
        sources[0].revents != 0 && ::ioctl(calls_, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0;
    const bool is_own = has_call && std::cmp_equal(call.pid, ::getpid());
    bool awaits_closing = false;
    {
      const std::lock_guard lock{mutex_};
      attend(has_call && !is_own ? &call : nullptr, sources[2].revents != 0);
      sources[1].fd = files_.drafts_fd();
      sources[2].fd = record_.closings_fd();
      awaits_closing = record_.has_open_files() && files_.drafts_fd() < 0;
    }
    if (is_in_burst && has_call && !is_own && awaits_closing) await_next_call(calls_);
    if (!is_own) continue;
    answer(call.id, [] { return call_outcome{.is_left_to_kernel = true}; });
    ::malloc_trim(0);  // We may now wait for hours. It can be slow, so the reply goes first.
  }
}

void broker::attend(const seccomp_notif* call, bool has_closings) {
  record_.catch_up(has_closings);
  {
    std::optional<turn_at_names> turn;
    if (files_.drafts_fd() >= 0 || (call != nullptr && needs_turn(call->data)))
      turn.emplace(duplicate(turn_));
    files_.finish_drafts();
    files_.remove_stand_in_links(call != nullptr ? static_cast<pid_t>(call->pid) : 0);
    if (call != nullptr) answer(call->id, [&] { return perform(*call); });
  }
  if (std::exchange(is_over_, false)) record_.end_command();
  next_duty_ = record_.next_duty();
}

int broker::patience_ms() const {
  const auto until_review = slow_calls_.empty() ? -1 : slow_call_review_ms;
  if (!next_duty_) return until_review;
  const auto left = std::chrono::ceil<milliseconds>(*next_duty_ - steady_clock::now()).count();
  return static_cast<int>(
      std::clamp<std::int64_t>(left, 0, until_review < 0 ? INT_MAX : until_review));
}

call_outcome broker::perform(const seccomp_notif& call) try {
  const caller from{call};
  if (!is_native(call.data.arch, call.data.nr)) {
    const auto program = link_target("/proc/" + std::to_string(call.pid) + "/exe").value_or("");
    ::kill(from.thread(), SIGKILL);
    throw refused_change{program, cause::foreign_program};
  }
  return socket_calls::takes(call.data.nr) ? sockets_.perform(from, call.data.nr)
                                           : files_.perform(from, call.data.nr);
} catch (const refused_change& refusal) {
  if (refusal.why != cause::only_by_copying) listener_.refused(refusal);
  fail_call(error_for(refusal.why));
}

void broker::answer(std::uint64_t id, const std::function<call_outcome()>& work) {
  seccomp_notif_resp response{.id = id};
  try {
    auto outcome = work();
    if (outcome.slow_part) return begin_slow(id, std::move(outcome.slow_part));
    response.val = outcome.result;
    response.error = -outcome.error;
    if (outcome.is_left_to_kernel) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    // Our own copy is closed before the caller goes on, since a file that is open for writing
    // cannot be run.
    if (outcome.file) {
      seccomp_notif_addfd gift{
          .id = id,
          .flags = outcome.in_place_of ? unsigned{SECCOMP_ADDFD_FLAG_SETFD} : 0,
          .srcfd = static_cast<std::uint32_t>(outcome.file.get()),
          .newfd = static_cast<std::uint32_t>(outcome.in_place_of.value_or(0)),
          .newfd_flags = outcome.closes_on_exec ? O_CLOEXEC : 0U};
      const int number = checked(::ioctl(calls_, SECCOMP_IOCTL_NOTIF_ADDFD, &gift), "open");
      if (!outcome.in_place_of) response.val = number;
    }
  } catch (const std::system_error& error) {
    response.error = -error.code().value();
  }
  ::ioctl(calls_, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

void broker::begin_slow(std::uint64_t id, std::function<call_outcome()> work) {
  if (slow_calls_.size() >= max_slow_calls) fail_call(EAGAIN);
  std::list<slow_call> begun(1);
  auto& call = begun.front();
  call.id = id;
  call.worker = std::thread{[this, &call, work = std::move(work)]() mutable {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, interruption);
    ::pthread_sigmask(SIG_UNBLOCK, &wanted, nullptr);
    // The work lets go of the caller's socket before the caller goes on.
    answer(call.id, [&] { return std::exchange(work, {})(); });
    call.is_done = true;
  }};
  slow_calls_.splice(slow_calls_.end(), begun);
}

/// One whose caller has been killed would wait for ever, and pass for the other end of a FIFO.
void broker::review_slow_calls() {
  slow_calls_.remove_if([](slow_call& each) {
    const bool is_done = each.is_done;
    if (is_done) each.worker.join();
    return is_done;
  });
  for (auto& each : slow_calls_) {
    if (::ioctl(calls_, SECCOMP_IOCTL_NOTIF_ID_VALID, &each.id) != 0)
      ::pthread_kill(each.worker.native_handle(), interruption);
  }
}

}  // namespace bulkhead::os
