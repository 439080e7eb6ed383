#include <csignal>
#include <random>
#include <sstream>

#include "chaos/audit.hpp"
#include "chaos/play.hpp"
#include "features/gateway/tests/support/catalog_admin.hpp"
#include "support/catch.hpp"

namespace bulkhead::testing {
namespace {

/// Calls go through the gateway while so many actors of these kinds die, and the upstream's
/// process.
void kill_upstreams(std::uint64_t seed, const std::string& kinds, std::size_t kills) {
  const scratch place{execution_on};
  const catalog_admin admin{place};
  const auto revision = admin.enable(admin.manifest());
  std::mt19937_64 chance{seed};
  server mcp{place, auditable(place, {.flags = {"--chaos-rate", "5", "--chaos-seed",
                                                std::to_string(seed), "--chaos-kills",
                                                std::to_string(kills), "--chaos-actors", kinds}})};

  // Each call appends its own number to one file.
  int sent = 0;
  std::set<int> acknowledged;
  std::set<int> never_sent;
  const auto send_some = [&](bool kills_process) {
    const int first = sent;
    for (const auto last = sent + 1 + static_cast<int>(chance() % 20); sent < last; ++sent)
      mcp.send(call_request(sent, "up__note", {{"path", admin.shared / "ran"}, {"line", sent}}));
    for (const pid_t pid : kills_process ? admin.running() : std::vector<pid_t>{})
      ::kill(pid, SIGKILL);
    for (int number = first; number < sent; ++number, ++counts.requests) {
      const auto result = mcp.response_to(number).at("result");
      const auto text = text_in(result);
      if (text == std::to_string(number)) {
        acknowledged.insert(number);
        continue;
      }
      REQUIRE_THAT(text, has("actor_crashed") || has("upstream_failed"));
      if (text.find("may have taken effect") == std::string::npos) never_sent.insert(number);
    }
    return acknowledged.contains(sent - 1);
  };
  const auto has_stopped = [&] {
    const auto events = place.events();
    return std::any_of(events.rbegin(), events.rend(),
                       [](const json& each) { return each["event"] == "chaos_stop"; });
  };
  for (int round = 1, process_kills = 0; round % 50 != 0 || !has_stopped(); ++round) {
    const bool kills_process = process_kills < 3 && chance() % 40 == 0;
    if (kills_process) ++process_kills;
    send_some(kills_process);
  }
  counts.actor_kills += kills;
  REQUIRE(eventually([&] { return send_some(false); }));
  REQUIRE(eventually([&] { return admin.running().size() == 1; }));

  std::multiset<int> ran;
  std::istringstream lines{read_file(admin.shared / "ran")};
  for (int number = 0; lines >> number;) ran.insert(number);
  for (int number = 0; number < sent; ++number) {
    const auto runs = ran.count(number);
    if (runs > (never_sent.contains(number) ? 0 : 1) ||
        (runs == 0 && acknowledged.contains(number)))
      FAIL("call " << number << " ran " << runs << " times");
  }
  REQUIRE(admin.show(revision)["state"] == "enabled");
  admin.must(
      {"mcp", "transition", revision, "--state", "disable", "--reason", "to count what is left"});
  REQUIRE(eventually([&] { return admin.running().empty(); }));
  audit_leaks({&mcp}, place);
  REQUIRE(mcp.finish().empty());
  REQUIRE(mcp.await_exit() == 0);
  REQUIRE(admin.must({"audit", "verify"})["events"] > ran.size());
}

}  // namespace

TEST_CASE("upstreams and the actors around them are killed", "[short]") {
  play([](auto seed) { kill_upstreams(seed, "all", 25); }, 10);
  play([](auto seed) { kill_upstreams(seed, "upstream,call", 25); }, 10);
}

}  // namespace bulkhead::testing
