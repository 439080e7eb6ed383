#include <fmt/core.h>

#include <csignal>

#include "chaos/audit.hpp"
#include "chaos/play.hpp"
#include "support/catch.hpp"
#include "support/host.hpp"
#include "support/keepers.hpp"

namespace bulkhead::testing {
namespace {

/// Each tenant works in a scratch of its own.
struct tenant_work {
  tenant_work(std::string name, std::uint64_t seed) : name(std::move(name)), book(place, seed) {}

  std::string table() const {
    return fmt::format("[tenants.{}]\nroots = ['{}']\n", name, place.root.string());
  }

  void connect(hosted& host, tally& counts, std::set<std::string> tolerated) {
    load.reset();
    load.emplace(*session.emplace(host, name), book, counts, std::move(tolerated));
  }

  void audit(tally& counts) {
    load->await_replies();
    audit_slots(**session);
    counts.jobs += audit_jobs(**session, book);
    constexpr int idle_actors = 6;
    REQUIRE(eventually(
        [&] { return (*session)->call("runtime_status")["actors"]["live"] == idle_actors; }));
  }

  const std::string name;
  const scratch place;
  ledger book;
  std::optional<http_session> session;
  std::optional<traffic> load;
};

struct shared_host {
  explicit shared_host(std::uint64_t seed)
      : first("first", seed),
        second("second", seed + 1'000'000),
        place(
            "host.max_concurrent = 5\nlimits.mailbox = 4\n[jobs]\nmax_running = 6\nmax_queued = "
            "12\n" +
            first.table() + second.table()) {}

  void audit(hosted& host, tally& counts) {
    first.audit(counts);
    second.audit(counts);
    REQUIRE(json::parse(host.get_as_admin("/console/state").body)["calls"]["running"] == 0);
    REQUIRE(eventually([&] { return has_only_spare_keepers(); }));
    for (auto* each : {&first, &second}) each->load->finish_input();
    ::kill(host.pid(), SIGTERM);
    REQUIRE(host.await_exit() == 0);
    REQUIRE(eventually([&] { return keepers_of(place).empty(); }));
  }

  /// At most two with each tenant's sandbox standing, and two with none.
  bool has_only_spare_keepers() const {
    const auto idle = idle_keepers(place);
    std::map<std::string, int> by_sandbox;
    for (const auto& each : idle) {
      const auto paths = os::open_paths_of(each.pid);
      const auto use =
          std::ranges::find_if(paths, [](auto& path) { return path.ends_with("/use"); });
      if (++by_sandbox[use == paths.end() ? "" : *use] > 2) return false;
    }
    return idle.size() == keepers_of(place).size();
  }

  tenant_work first;
  tenant_work second;
  const scratch place;
};

/// Two tenants work on a host that loses so many actors: any, or only those of the first tenant.
void kill_hosted_actors(std::uint64_t seed, bool spares_second, std::size_t kills) {
  shared_host all{seed};
  auto& [first, second, place] = all;
  program_options options{
      .flags = {"--chaos-rate", std::to_string(100 + first.book.chance.below(300)), "--chaos-seed",
                std::to_string(seed), "--chaos-kills", std::to_string(kills)},
      .env = {marked_path(place)}};
  if (spares_second) options.flags.insert(options.flags.end(), {"--chaos-tenant", first.name});
  hosted host{place, options};
  first.connect(host, counts, {"actor_crashed"});
  second.connect(host, counts,
                 spares_second ? std::set<std::string>{} : std::set<std::string>{"actor_crashed"});
  const auto has_stopped = [&] {
    return read_file(all.place.base / "host.err").find("chaos_stop") != std::string::npos;
  };
  for (int steps = 1; steps % 200 != 0 || !has_stopped(); ++steps) {
    first.load->step();
    second.load->step();
  }
  counts.actor_kills += kills;
  if (spares_second) {
    REQUIRE(place.await_event({{"event", "chaos_kill"}, {"actor", "tenant"}}) != nullptr);
    second.load->await_replies();
    REQUIRE((*second.session)->call("runtime_status")["actors"]["restarts"] == 0);
  }
  all.audit(host, counts);
}

void kill_hosts(std::uint64_t seed, std::size_t kills) {
  shared_host all{seed};
  for (std::size_t killed = 0;; ++killed) {
    hosted host{all.place, {.env = {marked_path(all.place)}}};
    for (auto* each : {&all.first, &all.second}) each->connect(host, counts, {});
    for (auto steps = all.first.book.chance.below(100); steps > 0; --steps) {
      for (auto* each : {&all.first, &all.second}) each->load->step();
    }
    if (killed == kills) return all.audit(host, counts);
    ::kill(host.pid(), SIGKILL);
    ++counts.server_kills;
    for (auto* each : {&all.first, &all.second}) each->load->take_last_replies();
  }
}

}  // namespace

// A host runs only as an ordinary user, so these need BULKHEAD_TEST_SANDBOX.
TEST_CASE("one tenant's group is killed, and the other has no error", "[host]") {
  play([](auto seed) { kill_hosted_actors(seed, true, 1000); }, 5);
}

TEST_CASE("any actor of a host is killed", "[host]") {
  play([](auto seed) { kill_hosted_actors(seed, false, 1000); }, 5);
}

TEST_CASE("a host is killed at any moment", "[host]") {
  play([](auto seed) { kill_hosts(seed, 10); }, 5);
}

}  // namespace bulkhead::testing
