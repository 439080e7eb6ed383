#pragma once

#include <functional>
#include <map>
#include <set>

#include "chaos/ledger.hpp"

namespace bulkhead::testing {

/// What a run did, for the report.
struct tally {
  std::size_t actor_kills = 0;
  std::size_t server_kills = 0;
  std::size_t keeper_kills = 0;
  std::size_t requests = 0;
  std::size_t jobs = 0;
};

/// A busy client of one server: a mix of every kind of call, many at a time. It checks each reply
/// against the ledger, and that each request has exactly one.
class traffic {
 public:
  /// `tolerated` has the error classes that the run gives cause for.
  traffic(server& mcp, ledger& book, tally& counts, std::set<std::string> tolerated);

  /// Sends a request, or takes a reply.
  void step();
  /// Takes replies until none is due.
  void await_replies();
  /// Ends the input. Nothing may be due, or come.
  void finish();
  /// The first half of that, for a server that goes on.
  void finish_input();
  void take_last_replies();
  /// SIGKILL. What it had answered by then counts.
  void kill_server();

  /// As the server last reported.
  std::size_t actor_kills() const { return actor_kills_; }

 private:
  using checker = std::function<void(const tool_reply&)>;

  void send_any();
  void start_work();
  void tend(entry& asked);
  void use_files();
  void list_jobs();
  void send(const std::string& tool, json arguments, checker check,
            const std::string& may_fail_as = {});
  void take(const json& response);

  server& mcp_;
  ledger& book_;
  tally& counts_;
  std::set<std::string> tolerated_;
  std::map<json, std::function<void(const json&)>> due_;
  std::set<json> cancelled_;  // These may still get their one reply.
  std::deque<entry*> unfinished_;
  std::string last_change_;  // Of a file tool, to be undone.
  std::size_t actor_kills_ = 0;
};

}  // namespace bulkhead::testing
