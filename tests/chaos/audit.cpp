#include "chaos/audit.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/process.hpp"
#include "support/catch.hpp"
#include "support/keepers.hpp"
#include "support/pages.hpp"

namespace bulkhead::testing {
namespace {

constexpr int idle_actors = 6;  // The tree down to the session, and the call that asks.
const std::size_t max_spare_keepers = is_sandboxed() ? 4 : 2;  // Two more have it standing.

/// A server hides its descriptors from its own user. All servers must share the namespace, or one
/// could not see into the processes that another has left.
void become_root_of_own_namespace() {
  const auto user = fmt::format("0 {} 1", ::getuid());
  const auto group = fmt::format("0 {} 1", ::getgid());
  os::checked(::unshare(CLONE_NEWUSER), "unshare");
  write_file("/proc/self/setgroups", "deny");
  write_file("/proc/self/uid_map", user);
  write_file("/proc/self/gid_map", group);
}

std::map<pid_t, std::string> processes_of(const scratch& place) {
  std::map<pid_t, std::string> found;
  for (const auto& folder : fs::directory_iterator{"/proc"}) {
    try {
      if (read_file(folder.path() / "environ").find(':' + place.base.string()) == std::string::npos)
        continue;
      found[std::stoi(folder.path().filename())] = read_file(folder.path() / "comm");
    } catch (const std::exception&) {
      // Gone, or someone else's, or no process.
    }
  }
  return found;
}

/// By kind. The sockets that spare keepers may account for are left out, and one audit journal.
std::multiset<std::string> descriptors_of(pid_t pid) {
  std::multiset<std::string> kinds;
  std::size_t sockets = 0;
  std::size_t journals = 0;
  for (const auto& fd : fs::directory_iterator{fmt::format("/proc/{}/fd", pid)}) {
    std::error_code closed;
    const std::string target = fs::read_symlink(fd, closed);
    if (target.starts_with("socket") && ++sockets <= max_spare_keepers) continue;
    if (target.find("/registry/journals/") != std::string::npos && ++journals == 1) continue;
    kinds.insert(target.starts_with("anon")
                     ? target
                     : target.substr(0, target.find_first_of(":0123456789")));
  }
  return kinds;
}

/// Before anyone asks after a job, which would set its actor going.
void audit_starts(server& mcp) {
  json running;
  const bool all_have_started = eventually([&] {
    running = mcp.call("job_list", {{"state", "running"}, {"limit", 100}})["jobs"];
    const auto has_started = [](const json& job) { return job.contains("started_at"); };
    return running.empty() ? mcp.call("runtime_status")["jobs"]["queued"] == 0
                           : std::all_of(running.begin(), running.end(), has_started);
  });
  CAPTURE(running);
  REQUIRE(all_have_started);
}

void bring_to_end(server& mcp, ledger& book, entry& asked) {
  const json about{{"job_id", asked.job_id.value()}};
  if (asked.kind == work::spreads) {
    asked.may_be_cancelled |= !asked.may_be_lost || !book.keeper_of(asked);
    REQUIRE(mcp.call("job_cancel", about).error == "");
  } else if (asked.kind == work::prompts) {
    REQUIRE(eventually([&] {
      return book.keeper_of(asked) || mcp.status(*asked.job_id).structured.contains("ended_at");
    }));
    mcp.call("job_input",
             {{"job_id", *asked.job_id}, {"text", ledger::typed_line}, {"wait_ms", 0}});
  }
  const auto ended = mcp.await_end(*asked.job_id);
  REQUIRE(ended.structured.contains("ended_at"));
  book.check_job(asked, ended.structured);
}

void audit_output(server& mcp, ledger& book, entry& asked) {
  json wanted{{"job_id", *asked.job_id}, {"raw", true}, {"limit", 65'536}, {"wait_ms", 30'000}};
  for (;;) {
    const auto page = mcp.call("job_output", wanted);
    book.check_page(asked, page);
    REQUIRE((book.disk_may_fill || page["offset"] == wanted.value("offset", 0)));
    if (page["eof"]) return;
    REQUIRE(page["next_offset"] > page["offset"]);
    wanted["offset"] = page["next_offset"];
  }
}

}  // namespace

program_options auditable(const scratch& place, program_options options) {
  static std::once_flag entered;
  std::call_once(entered, become_root_of_own_namespace);
  options.env.push_back(marked_path(place));
  return options;
}

void audit_slots(server& mcp) {
  json calls;
  const json none{{"running", 0}, {"waiting", 0}, {"awaiting_jobs", 0}};
  eventually([&] { return (calls = mcp.call("runtime_status")["calls"]) == none; });
  REQUIRE(calls == none);
}

std::size_t audit_jobs(server& mcp, ledger& book) {
  audit_starts(mcp);
  std::set<std::size_t> listed;
  const auto jobs = joined(all_pages(mcp, "job_list", {{"limit", 100}}), "jobs");
  for (const auto& job : jobs) {
    auto& asked = book.entry_for(job["command"]);
    book.check_job(asked, job);
    listed.insert(asked.number);
  }
  // Oldest first, as they queue.
  for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
    auto& asked = book.entry_for(job->at("command"));
    INFO(job->dump());
    bring_to_end(mcp, book, asked);
    audit_output(mcp, book, asked);
  }
  for (const auto& asked : book.entries) {
    INFO(asked.arguments.dump() << ' ' << asked.job_id.value_or("with no job"));
    REQUIRE(listed.contains(asked.number) == asked.job_id.has_value());
    const bool may_have_run =
        asked.is_shell_run() ? !asked.must_not_have_run : asked.job_id.has_value();
    REQUIRE(book.runs_of(asked) <= (may_have_run ? 1U : 0U));
    REQUIRE(book.runs_of(asked) >= (asked.must_have_run ? 1U : 0U));
  }
  return jobs.size();
}

void audit_gate(ledger& book) {
  if (!book.outside) return;
  auto& allowed = book.outside->allowed;
  for (const auto& asked : book.entries) {
    if (!asked.dials) continue;
    INFO(asked.arguments.dump());
    const auto times_heard = [&] {
      allowed.catch_up();
      return allowed.heard.count(fmt::format("{}\n", asked.number));
    };
    if (asked.must_have_run) REQUIRE(eventually(times_heard));
    REQUIRE(times_heard() <= book.runs_of(asked));
  }
  REQUIRE(allowed.visits > 0);
  book.outside->forbidden.catch_up();
  REQUIRE(book.outside->forbidden.visits == 0);
}

void audit_undo(server& mcp, const ledger& book) {
  if (!is_sandboxed() || book.disk_may_fill) return;
  const auto changes = joined(all_pages(mcp, "fs_changes", json::object()), "changes");
  if (!changes.empty()) {
    const auto undone =
        mcp.call("fs_undo", {{"change_id", changes.back()["change_id"]}, {"since", true}});
    INFO(undone.text);
    REQUIRE(undone.error == "");
  }
  std::set<std::string> left;
  for (const auto& each : fs::recursive_directory_iterator{book.place.root})
    left.insert(each.path().lexically_relative(book.place.root));
  left.erase("crashed");
  REQUIRE(left == std::set<std::string>{"keepers", "noise", "runs"});
}

void audit_leaks(const std::vector<server*>& servers, const scratch& place) {
  std::map<pid_t, std::string> strays;
  eventually([&] {
    strays = processes_of(place);
    for (auto* mcp : servers) strays.erase(mcp->pid());
    if (const auto spares = idle_keepers(place);
        spares.size() <= max_spare_keepers * servers.size()) {
      for (const auto& spare : spares) {
        strays.erase(spare.pid);
        // With the sandbox that it has standing.
        for (const auto& warden : os::descendants_of(spare.pid)) {
          std::erase_if(strays, [&](const auto& each) {
            return each.first == warden.pid
                       ? each.second == "bulkhead-warden\n" || each.second == "bulkhead-gate\n"
                       : each.second == "bulkhead-holder\n";
          });
        }
      }
    }
    return strays.empty();
  });
  INFO(fmt::format("left behind: {}", json(strays).dump()));
  REQUIRE(strays.empty());

  const auto expected = [&] {
    server fresh{place, auditable(place)};
    fresh.run("true");
    std::multiset<std::string> kinds;
    REQUIRE(eventually([&] {
      return fresh.call("runtime_status")["actors"]["live"] == idle_actors &&
             std::exchange(kinds, descriptors_of(fresh.pid())) == kinds;
    }));
    return kinds;
  }();
  for (auto* mcp : servers) {
    audit_slots(*mcp);
    json actors;
    eventually(
        [&] { return (actors = mcp->call("runtime_status")["actors"])["live"] == idle_actors; });
    REQUIRE(actors["live"] == idle_actors);
    std::multiset<std::string> open;
    eventually([&] { return std::ranges::includes(expected, open = descriptors_of(mcp->pid())); });
    CAPTURE(open, expected);
    REQUIRE(std::ranges::includes(expected, open));
  }
}

}  // namespace bulkhead::testing
