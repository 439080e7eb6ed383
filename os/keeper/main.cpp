#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "os/keeper/keeper.hpp"
#include "os/sandbox/init.hpp"

using namespace bulkhead::os;

int main(int argc, char** argv) {
  if (::fcntl(keeper_socket_fd, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs("bulkhead-keeper is started by bulkhead, once for each command.\n", stderr);
    return 2;
  }
  ::close(keeper_program_fd);
  ::prctl(PR_SET_NAME, "bulkhead-keeper");  // It is run by descriptor, which leaves a number.
  if (argc == 2 && argv[1] == init_argument) run_as_init();
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit is a write error like any other.

  record_channel server{descriptor{keeper_socket_fd}};
  try {
    auto request = server.receive();
    if (!request) return 0;
    if (request->kind() == "hold_network") {
      const shared_network held{read_confinement(*request)};
      server.receive();
      return 0;
    }
    keeper instance{server, job_folder{request->text("folder")}};
    if (request->kind() == "run_job") {
      instance.run_job();
    } else {
      auto attached = read_attached_request(*request);
      request.reset();
      instance.run_attached(std::move(attached));
    }
    return 0;
  } catch (const std::exception& error) {
    server.send(refusal(error));
    return 1;
  }
}
