#include "chaos/ledger.hpp"

#include <fmt/core.h>

#include "support/catch.hpp"

namespace bulkhead::testing {
namespace {

constexpr std::size_t noise_bytes = 200'000;
constexpr std::string_view run_counter = "echo >> runs/";

std::string ending_of(const entry& asked) {
  const auto ready = fmt::format("echo $BULKHEAD_JOB_ID $PPID > keepers/{}", asked.number);
  switch (asked.kind) {
    case work::dies_of_signal:
      return "kill -USR1 $$";
    case work::times_out:
      return "sleep 600";
    case work::spreads:
      return "setsid sleep 600 & (setsid sleep 600 &); env -i PATH=$PATH sleep 600 & " + ready +
             "; wait";
    case work::prompts:
      return fmt::format("{}; read line; echo got $line; exit {}", ready, asked.exit_code);
    case work::detaches:
      return fmt::format("sleep 0.05; exit {}", asked.exit_code);
    default:
      return fmt::format("sleep 0.0{}; exit {}", asked.number % 3, asked.exit_code);
  }
}

void check_natural_end(const entry& asked, const json& job) {
  REQUIRE(asked.kind != work::spreads);
  if (asked.kind == work::times_out) {
    REQUIRE(job["state"] == "timed_out");
  } else if (asked.kind == work::dies_of_signal) {
    REQUIRE(job["state"] == "failed");
    REQUIRE(job.value("signal", "") == "SIGUSR1");
  } else {
    REQUIRE(job["state"] == (asked.exit_code == 0 ? "completed" : "failed"));
    REQUIRE(job.value("exit_code", -1) == asked.exit_code);
  }
}

}  // namespace

ledger::ledger(const scratch& place, std::uint64_t seed) : place(place), chance(seed) {
  // Every ASCII byte but NUL, so that any slice reads back unchanged as raw text.
  while (noise_.size() < noise_bytes) noise_ += static_cast<char>(1 + chance.below(127));
  place.write("noise", noise_);
  for (const auto* folder : {"runs", "keepers"}) fs::create_directory(place.root / folder);
}

void ledger::use_gate() {
  if (!is_sandboxed()) return;
  write_file(place.config, fmt::format("{}\n[sandbox]\nhosts = ['localhost:{}']\n",
                                       read_file(place.config), outside.emplace().allowed.port()));
}

entry& ledger::plan(work kind) {
  const bool is_loud = kind == work::overflows || (kind < work::short_command && chance.one_in(8));
  const auto size = is_loud ? 20'000 + chance.below(80'000) : chance.below(2000);
  const auto start = chance.below(noise_bytes - size);
  auto& asked =
      entries.emplace_back(entry{entries.size(), kind, json::object(), noise_.substr(start, size),
                                 chance.one_in(2) ? 0 : static_cast<int>(chance.below(256))});
  const bool to_stderr = !asked.is_shell_run() && chance.one_in(2);
  std::string dialling;
  if (outside && chance.one_in(4)) {
    outside->allowed.catch_up();
    asked.dials = true;
    dialling = fmt::format("echo {} >/dev/tcp/localhost/{}; echo >/dev/tcp/127.0.0.1/{}; ",
                           asked.number, outside->allowed.port(), outside->forbidden.port());
  }
  // Bash's own words are dropped: it may or may not say that a child was terminated.
  asked.arguments["command"] = fmt::format(
      "{}{}; exec 4>&2 2>/dev/null; {}{}tail -c +{} noise | head -c {}{}; {}", run_counter,
      asked.number, dialling, kind == work::prompts ? "stty -echo -opost; " : "", start + 1, size,
      to_stderr ? " >&4" : "", ending_of(asked));

  if (asked.is_shell_run()) {
    asked.arguments["raw"] = true;
    asked.may_be_cancelled = true;  // With its call, until a reply says otherwise.
  } else {
    asked.arguments["idempotency_key"] = std::to_string(asked.number);
  }
  if (kind == work::times_out) asked.arguments["timeout_ms"] = 1 + chance.below(60);
  if (kind == work::detaches)
    asked.arguments.update({{"timeout_ms", 20}, {"on_timeout", "detach"}});
  if (kind == work::prompts) {
    asked.arguments["interactive"] = true;
    asked.output += fmt::format("got {}", typed_line);
  }
  return asked;
}

entry& ledger::entry_for(const std::string& command) {
  return entries.at(std::stoul(command.substr(run_counter.size())));
}

void ledger::note_reply(entry& asked, const tool_reply& reply) {
  if (reply.structured.contains("job_id")) check_job(asked, reply.structured);
  if (!asked.is_shell_run()) return;
  asked.must_not_have_run =
      reply.error == "overloaded" || reply.text.find("It had no effect") != std::string::npos;
  if (!reply.error.empty()) return;
  asked.may_be_cancelled = false;
  if (!reply.structured.contains("exit_code")) return;
  asked.must_have_run = true;
  REQUIRE(reply["exit_code"] == asked.exit_code);
  REQUIRE(reply["stdout_bytes"] == asked.output.size());
  REQUIRE((reply["truncated"] == true || reply["stdout"] == asked.output));
}

void ledger::check_job(entry& asked, const json& job) const {
  INFO(asked.arguments.dump() << '\n' << job.dump().substr(0, 600));
  if (job.contains("job_id")) {
    INFO("one command, two jobs");
    REQUIRE(asked.job_id.value_or(job["job_id"]) == job["job_id"].get<std::string>());
    asked.job_id = job["job_id"];
  }
  const auto state = job.value("state", "queued");
  if (state == "lost") {
    REQUIRE(asked.may_be_lost);
    REQUIRE_FALSE(job.contains("exit_code"));
  } else if (state == "cancelled") {
    REQUIRE(asked.may_be_cancelled);
  } else if (state != "queued" && state != "running") {
    // A shell_run's reply has its state from a moment after its exit code, if it detached.
    if (job.contains("stdout") && !job.contains("exit_code")) return;
    check_natural_end(asked, job);
    asked.must_have_run |= asked.kind != work::times_out;
  }
}

void ledger::check_page(entry& asked, const tool_reply& page) const {
  check_job(asked, page.structured);
  INFO(asked.arguments.dump() << "\nthe page at " << page["offset"]);
  const auto text = page.string("text");
  REQUIRE(page["total_bytes"] <= asked.output.size());
  REQUIRE(page["next_offset"] == page["offset"].get<std::size_t>() + text.size());
  REQUIRE((asked.output.substr(page["offset"], text.size()) == text));
  REQUIRE((disk_may_fill || page["dropped_bytes"] == 0));
  if (page["eof"] == true && asked.must_have_run)
    REQUIRE(page["total_bytes"] == asked.output.size());
}

std::size_t ledger::runs_of(const entry& asked) const {
  return place.read(fmt::format("runs/{}", asked.number)).size();
}

std::optional<pid_t> ledger::keeper_of(const entry& asked) const {
  const auto text = place.read(fmt::format("keepers/{}", asked.number));
  if (!text.ends_with('\n')) return std::nullopt;
  if (!keepers_.contains(asked.number)) keepers_[asked.number] = pids_in(text).at(0);
  return keepers_[asked.number];
}

}  // namespace bulkhead::testing
