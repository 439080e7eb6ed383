// The sandbox's way out, on a machine that is a network namespace made here. It needs /dev/net/tun,
// which some systems open to root only, so it is not among the tests that run as an ordinary user.
#include <fmt/core.h>

#include <csignal>

#include "base/process.hpp"
#include "support/catch.hpp"
#include "support/server.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

constexpr const char* far_address = "192.0.2.1";

/// Answers every query with the far address.
constexpr const char* name_server = R"(
import socket
s = socket.socket(socket.AF_INET, socket.SOCK_DGRAM); s.bind(("127.0.0.53", 53))
print("Serving names", flush=True)
while True:
    query, peer = s.recvfrom(512)
    answer = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton("192.0.2.1")
    s.sendto(query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + query[12:] + answer, peer)
)";

/// The machine: a web server on every address, and a resolver on loopback as systemd has one.
class machine {
 public:
  explicit machine(const scratch& place)
      : host_(place, {.program = {"unshare", "-Urmn", "sh", "-ec",
                                  fmt::format(R"(ip link set lo up; ip address add {}/32 dev lo
                                     echo nameserver 127.0.0.53 > resolv.conf
                                     mount --bind resolv.conf /etc/resolv.conf; exec "$0" "$@")",
                                              far_address),
                                  BULKHEAD_PROGRAM}}) {
    place.write("page", "served\n");
    place.write("names.py", name_server);
    for (const auto* command : {"python3 names.py", "python3 -m http.server 8000"}) {
      REQUIRE(host_.await_output(host_.start(command), "Serving")["matched"] == true);
    }
  }

  /// As a user who is not root there.
  program_options sandboxed() const {
    return {.flags = {"--sandbox"},
            .program = {"nsenter", "-U", "-m", "-n", "-w", "--preserve-credentials", "-t",
                        std::to_string(host_.pid()), "unshare", "--map-user=1000",
                        "--map-group=1000", BULKHEAD_PROGRAM}};
  }

  tool_reply run(const std::string& command) { return host_.run(command); }

 private:
  server host_;
};

std::string fetch(const std::string& host) {
  return fmt::format("curl -4 -s --max-time 10 http://{}:8000/page", host);
}

std::vector<pid_t> uplinks_of(const scratch& place) {
  std::vector<pid_t> found;
  for (const auto& process : os::all_processes()) {
    const auto identity = os::identify(process.pid);
    if (identity && os::command_line_of(process.pid).starts_with("slirp4netns") &&
        os::has_open(*identity, place.state.string()))
      found.push_back(process.pid);
  }
  return found;
}

}  // namespace

TEST_CASE("the sandbox's network reaches out when asked, and never the machine's loopback") {
  const scratch place;
  machine outside{place};
  REQUIRE(outside.run(fetch("127.0.0.1"))["stdout"] == "served\n");
  server closed{place, outside.sandboxed()};
  REQUIRE(closed.run("true")["exit_code"] == 0);
  write_file(place.config, "sandbox.network = true");
  std::optional<server> open{std::in_place, place, outside.sandboxed()};

  CHECK(open->run(fetch(far_address))["stdout"] == "served\n");
  CHECK(open->run(fetch("far.example"))["stdout"] == "served\n");
  for (const auto* loopback : {"127.0.0.1", "0.0.0.0", "10.0.2.2", "10.0.2.3"}) {
    CAPTURE(loopback);
    CHECK(open->run(fetch(loopback))["exit_code"] == 7);
  }
  CHECK(closed.run(fetch(far_address))["exit_code"] == 7);

  SECTION("it lasts while a job runs, and ends with the last") {
    const auto job = open->start(until_exists("go") + ';' + fetch(far_address));
    open.reset();
    place.touch("go");
    CHECK(closed.await_end(job)["state"] == "completed");
    CHECK(closed.output(job) == "served\n");
    CHECK(eventually([&] { return uplinks_of(place).empty(); }));
  }
  SECTION("it comes back after slirp4netns is killed") {
    const auto uplinks = uplinks_of(place);
    REQUIRE(uplinks.size() == 1);
    ::kill(uplinks.front(), SIGKILL);
    REQUIRE(eventually([&] { return !is_alive(uplinks.front()); }));
    CHECK(open->run(fetch(far_address))["stdout"] == "served\n");
  }
}
