#include "chaos/scenarios.hpp"

#include <sys/wait.h>

#include <csignal>
#include <list>

#include "chaos/audit.hpp"
#include "chaos/small_disk.hpp"
#include "keeper/protocol.hpp"
#include "support/catch.hpp"

namespace bulkhead::testing {
namespace {

/// Small, so that calls and jobs queue and are refused.
constexpr const char* tight_limits = "limits.mailbox = 4\n[jobs]\nmax_running = 6\nmax_queued = 12";

/// A run lasts some seconds, whatever the number of kills.
std::vector<std::string> chaos_flags(dice& chance, const std::string& kinds, std::size_t kills) {
  return {"--chaos-rate",   std::to_string(kills / 20 + chance.below(kills / 4)),
          "--chaos-seed",   std::to_string(chance.below(1'000'000)),
          "--chaos-actors", kinds,
          "--chaos-kills",  std::to_string(kills)};
}

struct client {
  client(ledger& book, tally& counts, const program_options& options,
         std::set<std::string> tolerated)
      : mcp(book.place, options), load(mcp, book, counts, std::move(tolerated)) {}

  server mcp;
  traffic load;
};

void audit_all(std::list<client>& clients, ledger& book, tally& counts) {
  std::vector<server*> servers;
  for (auto& each : clients) {
    each.load.await_replies();
    audit_slots(each.mcp);
    servers.push_back(&each.mcp);
  }
  counts.jobs += audit_jobs(*servers.front(), book);
  audit_leaks(servers, book.place);
  audit_gate(book);
  audit_undo(*servers.front(), book);
  for (auto& each : clients) each.load.finish();
}

/// A process that has nothing to do with any job.
class bystander {
 public:
  bystander()
      : pid_(os::spawn({"sleep", {"sleep", "600"}, {}, {}, os::spawn_request::new_session})) {}
  bystander(const bystander&) = delete;
  bystander& operator=(const bystander&) = delete;
  ~bystander() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  pid_t pid() const { return pid_; }

 private:
  pid_t pid_;
};

/// Kills a keeper, and has its records name the bystander's pid: as reused, or from another boot.
void forge_a_keeper(ledger& book, const bystander& other, tally& counts) {
  for (auto& asked : book.entries) {
    if (asked.kind != work::spreads || !asked.job_id || asked.may_be_lost || asked.may_be_cancelled)
      continue;
    const auto keeper = book.keeper_of(asked);
    if (!keeper) continue;
    auto forged = os::identify(other.pid()).value();
    if (book.chance.one_in(2)) {
      forged.start_ticks -= 1;
    } else {
      forged.boot_id = "another-boot";
    }
    const auto folder = book.place.state / "jobs" / *asked.job_id;
    write_file(folder / "started", to_record(os::start_marker{forged, {}}).encode());
    write_file(folder / "shell", to_record(forged).encode());
    asked.may_be_lost = true;
    ::kill(*keeper, SIGKILL);
    ++counts.keeper_kills;
    return;
  }
}

/// Starts the commands and sees each to its end, for as long as the server answers.
void run_through(server& mcp, ledger& book, const script& plan, bool keepers_die) try {
  for (const auto kind : plan.commands) {
    auto& asked = book.plan(kind);
    asked.may_be_lost = keepers_die;
    book.note_reply(asked, mcp.call(asked.tool(), asked.arguments));
  }
  if (auto& last = book.entries.back(); plan.cancels_last) {
    last.may_be_cancelled = true;
    mcp.call("job_cancel", {{"job_id", last.job_id.value()}});
  }
  for (auto& asked : book.entries) {
    if (!asked.job_id) continue;
    if (asked.kind == work::spreads) {
      eventually([&] { return book.keeper_of(asked) || book.place.has_file("crashed"); });
      if (const auto keeper = book.keeper_of(asked); keeper && plan.loses_keeper) {
        asked.may_be_lost = true;
        ::kill(*keeper, SIGKILL);
      } else {
        asked.may_be_cancelled = true;
        mcp.call("job_cancel", {{"job_id", *asked.job_id}});
      }
    }
    book.check_job(asked, mcp.await_end(*asked.job_id).structured);
  }
} catch (const std::runtime_error&) {
  if (keepers_die || !book.place.has_file("crashed")) throw;
}

}  // namespace

void kill_actors(std::uint64_t seed, std::size_t servers, const std::string& kinds,
                 std::size_t kills, tally& counts) {
  const scratch place{tight_limits};
  ledger book{place, seed};
  book.use_gate();
  std::list<client> clients;
  while (clients.size() < servers) {
    clients.emplace_back(book, counts,
                         auditable(place, {.flags = chaos_flags(book.chance, kinds, kills)}),
                         std::set<std::string>{"actor_crashed"});
  }
  while (std::ranges::any_of(clients,
                             [&](const client& each) { return each.load.actor_kills() < kills; })) {
    for (auto& each : clients) each.load.step();
  }
  for (const auto& each : clients) counts.actor_kills += each.load.actor_kills();
  audit_all(clients, book, counts);
}

void kill_servers(std::uint64_t seed, bool has_companion, std::size_t kills, std::size_t most_steps,
                  tally& counts) {
  const scratch place{tight_limits};
  const bystander other;
  ledger book{place, seed};
  book.use_gate();
  std::list<client> clients;
  if (has_companion) clients.emplace_back(book, counts, auditable(place), std::set<std::string>{});
  for (std::size_t killed = 0; killed < kills; ++killed) {
    clients.emplace_back(book, counts, auditable(place), std::set<std::string>{});
    for (auto steps = book.chance.below(most_steps); steps > 0; --steps) {
      for (auto& each : clients) each.load.step();
    }
    clients.back().load.kill_server();
    clients.pop_back();
    if (book.chance.one_in(2)) forge_a_keeper(book, other, counts);
  }
  clients.emplace_back(book, counts, auditable(place), std::set<std::string>{});
  audit_all(clients, book, counts);
  REQUIRE(is_alive(other.pid()));
}

void fill_disk(std::uint64_t seed, std::size_t times, tally& counts) {
  const scratch place{std::string{tight_limits} + "\nmin_free_bytes = 0"};
  ledger book{place, seed};
  book.disk_may_fill = true;
  std::list<client> clients;
  auto& only =
      clients.emplace_back(book, counts, auditable(place, after_mounting(small_disk::mount)),
                           std::set<std::string>{"storage_failed"});
  only.load.await_replies();
  const small_disk disk{only.mcp, place};
  for (std::size_t turn = 0; turn < 2 * times; ++turn) {
    for (auto steps = 50 + book.chance.below(200); steps > 0; --steps) only.load.step();
    if (turn % 2 == 1) {
      disk.empty();
    } else if (book.chance.one_in(3)) {
      disk.use_up_inodes();
    } else {
      disk.fill(book.chance.below(8) * 4096);
    }
  }
  audit_all(clients, book, counts);
}

void kill_at_each_step(std::uint64_t seed, const std::string& victim, const script& plan,
                       tally& counts) {
  const bool keepers_die = victim == "keeper";
  for (int step = 1;; ++step) {
    CAPTURE(victim, step);
    const scratch place{"jobs.max_running = 1"};
    ledger book{place, seed};
    auto traced = auditable(place);
    traced.program.insert(traced.program.end() - 1,
                          {CRASH_AT, victim, std::to_string(step), place.root / "crashed"});
    {
      server doomed{place, traced};
      run_through(doomed, book, plan, keepers_die);
    }
    server next{place, auditable(place)};
    counts.jobs += audit_jobs(next, book);
    audit_leaks({&next}, place);
    audit_undo(next, book);
    if (!place.has_file("crashed")) {
      REQUIRE(step > 10);
      return;
    }
    ++(keepers_die ? counts.keeper_kills : counts.server_kills);
  }
}

}  // namespace bulkhead::testing
