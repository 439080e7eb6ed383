#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/process.hpp"
#include "sandbox/helper.hpp"
#include "sandbox/namespaces.hpp"

namespace bulkhead::os {
namespace {

/// For it to say that it is ready. Other commands of the workspace wait meanwhile.
constexpr milliseconds patience{10'000};

const std::string no_network = "sandbox.network is on, and nothing runs without it: ";

/// The start of what it wrote to this memory file, on one line.
std::string complaint_in(const descriptor& file) {
  auto text = read_at(file.get(), 0, 300);
  std::replace(text.begin(), text.end(), '\n', ' ');
  text.erase(text.find_last_not_of(". ") + 1);
  return text.empty() ? "it gave no reason" : text;
}

bool says_ready(pipe_ends& ready) {
  ready.write = {};
  char sign = 0;
  return is_readable(ready.read.get(), patience) && ::read(ready.read.get(), &sign, 1) == 1;
}

void start_slirp(const confinement& cell, pid_t holder, const descriptor& lifeline) {
  const auto program = find_trusted(cell, "slirp4netns");
  if (program.empty()) {
    throw std::runtime_error{no_network +
                             "slirp4netns is not in the server's PATH, outside the roots. Install "
                             "it: apt install slirp4netns"};
  }
  if (::access("/dev/net/tun", R_OK | W_OK) != 0) {
    throw std::runtime_error{no_network + "slirp4netns needs /dev/net/tun (" +
                             std::strerror(errno) +
                             "). As root: modprobe tun && chmod 666 /dev/net/tun"};
  }
  const auto inside = "/proc/" + std::to_string(holder) + "/ns/";
  const auto user = open_file(inside + "user", O_RDONLY);
  const auto net = open_file(inside + "net", O_RDONLY);
  const auto complaints = memory_file();
  auto started = make_pipe();
  // It serves all members, so it must not be in the tree of this one.
  run_as_orphan([&] {
    auto ready = make_pipe();
    const pid_t pid =
        spawn({.program = program,
               .argv = {"slirp4netns", "--configure", "--mtu=65520", "--disable-host-loopback",
                        "--enable-seccomp", "--exit-fd=3", "--ready-fd=4", "--netns-type=path",
                        "--userns-path=/proc/self/fd/5", "/proc/self/fd/6", "tap0"},
               .env = {"PATH=" + trusted_search_path(cell)},
               .descriptors = {STDIN_FILENO, STDOUT_FILENO, complaints.get(), lifeline.get(),
                               ready.write.get(), user.get(), net.get()},
               .leads = spawn_request::new_session});
    says_ready(ready) ? write_all(started.write.get(), "1") : void(::kill(-pid, SIGKILL));
  });
  started.write = {};
  if (read_to_end(started.read.get()).empty())
    throw std::runtime_error{no_network + "slirp4netns failed (" + complaint_in(complaints) + ")."};
}

}  // namespace

descriptor connect_uplink(const confinement& cell, pid_t holder, const std::string& fifo) {
  // This fails if none reads the FIFO: at first, or after one was killed.
  if (descriptor lifeline{::open(fifo.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC)}) return lifeline;
  if (::mkfifo(fifo.c_str(), 0600) != 0 && errno != EEXIST) throw_errno(fifo);
  const auto far_end = open_file(fifo, O_RDONLY | O_NONBLOCK);
  auto lifeline = open_file(fifo, O_WRONLY | O_NONBLOCK);
  start_slirp(cell, holder, far_end);
  return lifeline;
}

}  // namespace bulkhead::os
