#pragma once

#include <deque>
#include <map>
#include <optional>
#include <random>
#include <string>

#include "chaos/listener.hpp"
#include "support/server.hpp"

namespace bulkhead::testing {

/// The one source of chance in a run.
class dice {
 public:
  explicit dice(std::uint64_t seed) : engine_(seed) {}
  std::size_t below(std::size_t bound) { return engine_() % bound; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }

 private:
  std::mt19937_64 engine_;
};

enum class work {
  exits,
  dies_of_signal,
  times_out,
  spreads,  // Starts processes that slip out of its group, and never ends.
  prompts,  // Interactive: it ends when it is given a line.
  // These are for shell_run.
  short_command,
  overflows,
  detaches,
};

/// One command, and all that is known of what must come of it.
struct entry {
  std::size_t number;
  work kind;
  json arguments;
  std::string output;
  int exit_code;
  bool dials =
      false;  // It sends its number through the gate, and tries a port that is not allowed.

  std::optional<std::string> job_id;  // Once any reply has named it.
  bool may_be_cancelled = false;
  bool may_have_input = false;
  bool may_be_lost = false;
  bool must_have_run = false;
  bool must_not_have_run = false;

  bool is_shell_run() const { return kind >= work::short_command; }
  const char* tool() const { return is_shell_run() ? "shell_run" : "job_start"; }
};

/// What has been asked of the servers on one scratch. It checks whatever they say against that.
class ledger {
 public:
  static constexpr const char* typed_line = "token\n";

  ledger(const scratch& place, std::uint64_t seed);

  const scratch& place;
  dice chance;
  std::deque<entry> entries;
  bool disk_may_fill = false;

  struct outside_servers {
    listener allowed;
    listener forbidden;
  };
  std::optional<outside_servers> outside;

  /// Before the first server starts. From then on some commands dial, if there is a sandbox.
  void use_gate();

  entry& plan(work kind);
  entry& entry_for(const std::string& command);

  /// The reply to the call that runs it.
  void note_reply(entry& asked, const tool_reply& reply);
  /// Anything that shows its job.
  void check_job(entry& asked, const json& job) const;
  /// A raw page of its log.
  void check_page(entry& asked, const tool_reply& page) const;

  std::size_t runs_of(const entry& asked) const;
  /// Known once it has printed all, and stands at its prompt or its wait.
  std::optional<pid_t> keeper_of(const entry& asked) const;

 private:
  std::string noise_;
  mutable std::map<std::size_t, pid_t> keepers_;
};

}  // namespace bulkhead::testing
