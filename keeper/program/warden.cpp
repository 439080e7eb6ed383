#include "keeper/program/warden.hpp"

#include <linux/capability.h>
#include <malloc.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>

#include "base/secret_mask.hpp"
#include "keeper/program/inherited_state.hpp"
#include "keeper/program/shell.hpp"
#include "sandbox/calls/broker.hpp"
#include "sandbox/helper.hpp"
#include "sandbox/landlock.hpp"
#include "sandbox/mounts.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_refusals = 256;  // Of one command, which may try for ever.
constexpr std::size_t max_subject_bytes = 1000;
constexpr milliseconds between_write_notes{200};

void drop_privileges() {
  checked(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
  for (int capability = 0; ::prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0;) ++capability;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  checked(::syscall(SYS_capset, &header, none.data()), "capset");
  // Commands have our id, and must not reach our memory or descriptors.
  checked(::prctl(PR_SET_DUMPABLE, 0), "prctl");
}

/// The kernel counts tasks for each user namespace, and so for each tenant. It counts threads too,
/// so this only stops what outruns the holder's samples.
void set_hard_limits(const machine_share& share) {
  const auto lower = [](auto resource, rlim_t most) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit = {std::min(limit.rlim_cur, most), std::min(limit.rlim_max, most)};
    checked(::setrlimit(resource, &limit), "setrlimit");
  };
  lower(RLIMIT_NPROC, 4 * share.processes + 256);
  lower(RLIMIT_FSIZE, share.disk_bytes);
}

/// A command's `pkill` or `kill 0` is not meant for us.
descriptor heed_only_children() {
  sigset_t all;
  sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
  return take_over_signals({SIGCHLD});
}

class warden final : broker_listener {
 public:
  warden(record_channel& keeper, const view& shown, const broker_files& files)
      : keeper_(keeper), broker_(shown, files, *this) {
    if (shown.kind == sandbox_kind::landlock) restrict_to_reading(shown);
    broker_.watch_this_thread();
  }

  [[noreturn]] void serve() {
    try {
      const auto state_at_start = inherited_state();
      while (inherited_state() == state_at_start && tell(record{"idle"}) && run_next()) {
      }
    } catch (const std::exception&) {
      // The keeper takes our end for the command's.
    }
    do {
      signal_descendants(SIGKILL);
    } while (::waitpid(-1, nullptr, __WALL) > 0);
    broker_.catch_up(true);
    ::_exit(0);
  }

 private:
  bool run_next() {
    auto streams = keeper_.receive_descriptors();
    const auto request = keeper_.receive();
    if (!request || streams.size() < 3) return false;
    const auto outcome = start(*request, std::move(streams));
    if (const auto* failed = std::get_if<command_exit>(&outcome)) return tell(to_record(*failed));
    return supervise(std::get<pid_t>(outcome));
  }

  std::variant<pid_t, command_exit> start(const record& request, std::vector<descriptor> streams) {
    const auto spec = read_launch(request);
    const auto terminal = spec.has_terminal ? request.text("terminal_name") : "";
    const secret_mask secrets{spec.secrets};
    const auto pause =
        broker_.begin_command(terminal, static_cast<full_space>(request.number("full")),
                              {request.text("change_id"), std::string{changes::command_source},
                               secrets.apply(spec.command).substr(0, max_subject_bytes)},
                              secrets);
    refusals_.clear();
    write_noted_at_ = {};
    std::vector<int> descriptors;
    std::ranges::transform(streams, std::back_inserter(descriptors), &descriptor::get);
    return start_shell(spec, {.descriptors = std::move(descriptors),
                              .leads = spec.has_terminal ? spawn_request::session_on_terminal
                                                         : spawn_request::new_group});
  }

  /// Until no process is left. False if no keeper is.
  bool supervise(pid_t shell) {
    for (;;) {
      std::array sources{pollfd{keeper_.fd(), POLLIN, 0}, pollfd{child_signals_.get(), POLLIN, 0}};
      checked(TEMP_FAILURE_RETRY(::poll(sources.data(), sources.size(), -1)), "poll");
      if (sources[0].revents != 0) return false;
      signalfd_siginfo signal{};
      [[maybe_unused]] const auto taken = ::read(child_signals_.get(), &signal, sizeof signal);
      std::optional<command_exit> exit;
      pid_t child = 0;
      rusage usage{};
      for (int status = 0; (child = ::wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
        if (child == shell) exit = exit_of(status, usage);
      }
      if (exit && child < 0 && broker_.has_change()) tell(record{"sealing"});
      if (exit || child < 0) broker_.catch_up(child < 0);
      if (exit) {
        shell = 0;
        tell(to_record(*exit).add("others_run", child == 0));
      }
      if (child < 0) return exit || tell(record{"empty"});
    }
  }

  bool tell(const record& news) {
    const std::lock_guard lock{telling_};
    return keeper_.send(news);
  }

  void refused(const refused_change& refusal) override {
    if (refusal.path.find("/__pycache__") != std::string::npos) return;  // Python does without it.
    if (refusals_.size() == max_refusals || !refusals_.insert(refusal.path + refusal.detail).second)
      return;
    tell(record{"refused"}
             .add("path", refusal.path)
             .add("why", static_cast<int>(refusal.why))
             .add("detail", refusal.detail));
  }

  void wrote_counted_file() override {
    if (elapsed_since(write_noted_at_) < between_write_notes) return;
    write_noted_at_ = steady_clock::now();
    tell(record{"wrote"});
  }

  void listened(const endpoint& address, ino_t socket) override {
    tell(record{"listening"}.add("address", address.for_family(AF_INET6)).add("socket", socket));
  }

  void left_unrecorded(const std::vector<std::string>& paths) override {
    record news{"unrecorded"};
    for (const auto& each : paths) news.add("path", each);
    tell(news);
  }

  record_channel& keeper_;
  std::mutex telling_;
  descriptor child_signals_ = heed_only_children();
  // The broker's lock covers these two.
  std::set<std::string> refusals_;
  steady_clock::time_point write_noted_at_;
  broker broker_;
};

}  // namespace

void run_warden(record_channel keeper, const confinement& cell, const view& shown,
                const shared_namespaces* shared, int gate) {
  try {
    auto kept = shared != nullptr ? shared->descriptors() : std::vector<int>{};
    kept.insert(kept.end(), {keeper.fd(), gate});
    close_all_but(kept);
    ::setsid();
    ::mallopt(M_ARENA_MAX, 1);  // A thread's own heap grows by a system call for each page.
    ::prctl(PR_SET_NAME, "bulkhead-warden");
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    ::setenv("PATH", trusted_search_path(cell).c_str(), 1);  // In which the shell is found.
    const broker_files files{cell, shown, gate};
    if (shared != nullptr) {
      shared->register_this_process();
      mount_view(shown, *shared, cell.ids);
    }
    if (cell.share) set_hard_limits(*cell.share);
    drop_privileges();
    if (shared == nullptr) restrict_to_view(shown, cell);
    warden{keeper, shown, files}.serve();
  } catch (const std::exception& error) {
    keeper.send(record{"failed"}.add("error", error.what()));
  }
  ::_exit(1);
}

}  // namespace bulkhead::os
