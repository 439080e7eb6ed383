#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "base/subordinate_ids.hpp"
#include "keeper/program/anchor.hpp"
#include "keeper/program/batch.hpp"
#include "keeper/program/inherited_state.hpp"
#include "keeper/program/keeper.hpp"
#include "sandbox/id_namespace.hpp"

using namespace bulkhead::os;

namespace {

/// Goes on as an orphan, since some clients end every descendant of their server when they quit.
/// Any command may become a job, and by then it would be too late to fork.
void leave_the_server() {
  const descriptor parent{
      static_cast<int>(checked(::syscall(SYS_pidfd_open, ::getpid(), 0), "pidfd_open"))};
  if (checked(::fork(), "cannot start a keeper") != 0) ::_exit(0);
  is_readable(parent.get(), std::chrono::minutes{1});
}

void take_charge() {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is a write error like any other.
}

/// Gives the next request, if there is one.
std::optional<record> carry_out(record request, record_channel& server,
                                std::unique_ptr<sandbox>& standing,
                                const std::string& state_at_start) {
  if (request.kind() == "try_sandbox") {
    prepare_sandbox(standing, read_confinement(request));
    server.send(to_record(sandbox_report{standing->kind(), standing->why_landlock()}));
    return server.receive();
  }
  const job_folder folder{request.text("folder")};
  keeper instance{server, folder, standing};
  if (request.kind() == "run_job") {
    if (!folder.inspect().claimed) instance.run_job(folder.read_launch());
    return std::nullopt;
  }
  // The record is dropped first, since it holds the command's input.
  auto attached = read_attached_request(std::exchange(request, record{""}));
  return instance.run_attached(std::move(attached), state_at_start);
}

int run(int argc, char** argv) {
  ::prctl(PR_SET_NAME, "bulkhead-keeper");  // It is run by descriptor, or by its hash.
  keep_power_to_self();
  const std::string_view argument = argc > 1 ? argv[1] : "";
  if (argument == anchor_argument) return run_anchor();
  if (argument == batch_argument && argc > 2) {
    take_charge();
    return run_batch(argv[2], {argv + 3, argv + argc});
  }
  if (::fcntl(keeper_socket_fd, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("bulkhead-keeper is started by bulkhead, to run its commands.\n", stderr);
    return 2;
  }
  ::close(keeper_program_fd);

  record_channel server{descriptor{keeper_socket_fd}};
  try {
    leave_the_server();
    take_charge();
    const auto state_at_start = inherited_state();
    std::unique_ptr<sandbox> standing;
    for (auto request = server.receive(); request;)
      request = carry_out(std::move(*request), server, standing, state_at_start);
    return 0;
  } catch (const std::exception& error) {
    server.send(refusal(error));
    return 1;
  }
}

}  // namespace

int main(int argc, char** argv) {
  // A sanitizer's last check stops us, and hangs if a server's SIGCONT comes just then.
  ::_exit(run(argc, argv));
}
