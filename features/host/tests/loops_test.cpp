// Tenants on several loops, and what must still hold for the host as a whole.
#include <fmt/core.h>

#include <list>

#include "base/process.hpp"
#include "support/catch.hpp"
#include "support/tenants.hpp"

using namespace bulkhead;
using namespace bulkhead::testing;

namespace {

const json ping = request(1, "ping");

/// The nanoseconds that each loop has run, by its thread's name.
std::map<std::string, std::uint64_t> loop_times(const hosted& host) {
  std::map<std::string, std::uint64_t> times;
  for (const pid_t thread : os::threads_of(host.pid())) {
    if (const auto name = os::read_proc(thread, "comm"); name.starts_with("loop-"))
      times[name] = os::number_after("", os::read_proc(thread, "schedstat")).value();
  }
  return times;
}

std::string loop_that_serves(hosted& host, const std::string& tenant) {
  const auto before = loop_times(host);
  for (int count = 0; count < 50; ++count) REQUIRE(host.post(tenant, ping).status == 200);
  auto times = loop_times(host);
  for (auto& [name, time] : times) time -= before.at(name);
  return std::ranges::max_element(times, {}, [](const auto& each) { return each.second; })->first;
}

std::string bytes_of(const http::request& asked) {
  auto bytes = fmt::format("{} {} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n",
                           asked.method, asked.target, asked.body.size());
  for (const auto& [name, value] : asked.headers) bytes += fmt::format("{}: {}\r\n", name, value);
  return bytes + "\r\n" + asked.body;
}

}  // namespace

TEST_CASE("there is a loop for each core, and a new tenant goes to the one with the fewest") {
  {
    const two_tenants place;
    hosted host{place};
    const auto cores = std::stoul(host.run("ann", "nproc")["stdout"].get<std::string>());
    CHECK(loop_times(host).size() == std::min(cores, 32UL));
  }
  const two_tenants place{"host.loops = 4"};
  hosted host{place};
  for (const char* name : {"cy", "di"}) host.make_tenant(name);
  std::map<std::string, std::string> tenants_by_loop;
  for (const char* name : {"ann", "bob", "cy", "di"})
    tenants_by_loop[loop_that_serves(host, name)] = name;
  CHECK(tenants_by_loop.size() == 4);

  REQUIRE(host.ask_api("DELETE", "/cy").status == 204);
  host.make_tenant("ed");

  CHECK(tenants_by_loop.at(loop_that_serves(host, "ed")) == "cy");
}

TEST_CASE("one connection serves tenants on different loops and the host itself, in order") {
  const two_tenants place{"host.loops = 2"};
  hosted host{place};
  std::string all;
  std::vector<std::string> marks;
  for (int round = 0; round < 20; ++round) {
    for (const char* tenant : {"ann", "bob"}) {
      marks.push_back(fmt::format("{}-{}.", tenant, round));
      // Some are larger than one read.
      const auto padding = std::string(static_cast<std::size_t>(round) * 1000, ' ');
      all += bytes_of(host.request_for(
          tenant, call_request(1, "shell_run",
                               {{"command", fmt::format("echo {}{}", marks.back(), padding)}})));
    }
    marks.emplace_back("\r\n\r\nok\n");
    all += bytes_of({"GET", "/healthz"});
  }
  raw_peer proxy{host.url()};

  std::jthread sender{[&] { proxy.send(all + "GET /healthz HTTP/1.0\r\n\r\n"); }};

  const auto& received = proxy.await_end();
  std::size_t at = 0;
  for (const auto& mark : marks) REQUIRE((at = received.find(mark, at)) != std::string::npos);
}

TEST_CASE("the connection that was idle for longest makes room, whichever loop has it") {
  const two_tenants place{"host.loops = 2\nhost.max_connections = 4"};
  hosted host{place};
  std::list<raw_peer> peers;
  const auto use = [&](raw_peer& peer, const char* tenant, int id) {
    peer.send(host.request_for(tenant, request(id, "ping")));
    return peer.await(fmt::format("\"id\":{}", id));
  };
  for (const char* tenant : {"ann", "bob", "ann", "bob"}) {
    use(peers.emplace_back(host.url()), tenant, 1);
    // A connection is idle just after its reply is sent. Its loop may send one more before that.
    for (const auto id : {10 + peers.size(), 20 + peers.size()})
      use(peers.front(), tenant, static_cast<int>(id));
  }

  use(peers.emplace_back(host.url()), "ann", 1);

  const auto ended = std::next(peers.begin());
  ended->await_end();
  peers.erase(ended);
  for (auto& each : peers) CHECK_THAT(use(each, "bob", 3), has("\"id\":3"));
}

TEST_CASE("the metrics add up what all loops have done") {
  const two_tenants place{"host.loops = 2"};
  hosted host{place};
  for (const char* tenant : {"ann", "bob", "bob"})
    host.call(tenant, "fs_read", {{"path", "absent"}});

  CHECK_THAT(host.get_as_admin("/metrics").body,
             has("bulkhead_calls_total{tenant=\"ann\"} 1\n") &&
                 has("bulkhead_calls_total{tenant=\"bob\"} 2\n") &&
                 has("bulkhead_call_duration_seconds_count{tool=\"fs_read\"} 3\n") &&
                 has("bulkhead_http_responses_total{code=\"200\"} 3\n"));
}

TEST_CASE("the number of loops changes only with a restart") {
  const two_tenants place{"host.loops = 1"};
  hosted host{place};
  place.configure("host.loops = 3");

  CHECK_THAT(host.reload()["cause"].get<std::string>(), has("host.loops"));
  CHECK(host.post("bob", ping).status == 200);
}
