#include <fmt/format.h>

#include "base/output_view.hpp"
#include "base/utf8.hpp"
#include "governance/incidents.hpp"
#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/jobs/logs/first_error.hpp"
#include "tools/shell/command_request.hpp"
#include "tools/shell/cut_output.hpp"
#include "tools/shell/host_question.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

/// Enough to fold repeats in.
constexpr std::size_t least_captured_bytes = 64 * kib;
constexpr std::size_t default_failure_bytes = 4 * kib;

struct request {
  job record;  // Committed only if the command turns out to need it.
  os::attached_request command;
  view_style style;
  clearance where;
  std::size_t max_bytes;
  std::size_t max_bytes_of_failure;  // Once it has to be cut.
};

struct outcome {
  std::optional<os::command_exit> exit;  // Empty if it is still running.
  abridged_text out;
  abridged_text err;
  std::uint64_t stdout_bytes = 0;
  std::uint64_t stderr_bytes = 0;
  milliseconds duration{};
  std::uint64_t refused_bytes = 0;             // Of its log, by the disk.
  std::shared_ptr<os::attached_command> kept;  // Set if it is ready to become a job.
  std::optional<or_failure<job>> as_job;       // Set if it had to become one.
  std::optional<changes::change_view> change;

  bool truncated() const { return out.omitted_bytes + err.omitted_bytes > 0; }
  bool must_become_job() const { return !exit || exit->processes_left > 0 || truncated(); }
};

request read_request(const arguments& given, const workspace& place, const named_shell& named,
                     leave from_client) {
  const auto& shell = place.settings.shell;
  const auto timeout = bounded_time(given, "timeout_ms", place,
                                    "Use job_start for longer commands: it has no time limit.");
  const auto max_bytes = given.size("max_output_bytes", default_text_bytes, shell.max_output_bytes);
  const auto on_timeout = given.text("on_timeout").value_or(timeout ? "kill" : "detach");
  os::attached_request command{.launch = launch_from(given, place, named),
                               .capture_bytes = std::max(max_bytes, least_captured_bytes),
                               .detach_on_timeout = on_timeout == "detach"};
  command.launch.timeout = timeout.value_or(shell.default_timeout);
  clearance where{given, command.launch, place, from_client};
  auto record = job_for(command.launch, place);
  if (command.detach_on_timeout) record.timeout.reset();
  command.folder = place.state.job(record.id).path();
  return {std::move(record),
          std::move(command),
          given.flag("raw") ? view_style::raw : view_style::terminal,
          std::move(where),
          max_bytes,
          given.has("max_output_bytes") ? max_bytes : std::min(max_bytes, default_failure_bytes)};
}

struct running_command {
  std::shared_ptr<os::attached_command> command;
  steady_clock::time_point started_at;
};

/// The command, and a host that the user is to be asked about.
using interruption = std::pair<running_command, std::string>;

running_command start_command(const request& asked, const workspace& place, bool may_ask) {
  auto order = asked.command;
  order.launch = asked.where.cleared(std::move(order.launch));
  order.launch.may_ask = may_ask;
  const auto now = steady_clock::now();
  return {std::make_shared<os::attached_command>(place.keeper, order), now};
}

void keep_what_matters(outcome& ran, const os::attached_report& report, const request& asked) {
  const bool has_failed = ran.exit && ran.exit->exit_code != 0;
  const auto limit = has_failed ? asked.max_bytes_of_failure : asked.max_bytes;
  const bool is_one_stream = ran.stdout_bytes == 0 || ran.stderr_bytes == 0;
  // The log has both streams as one, so where both are cut, an error is taken to be on stderr.
  const bool is_err_cut = ran.err.omitted_bytes > 0;
  if (ran.out.omitted_bytes > 0) ran.out = folded_ends(report.out.ends(), is_one_stream, limit);
  if (is_err_cut) ran.err = folded_ends(report.err.ends(), is_one_stream, limit);
  try {
    const auto error = logs::find_first_error(os::log_reader{asked.command.folder}, asked.record,
                                              std::min(limit / 4, logs::first_error_bytes));
    const auto is_shown = [&] {
      return (ran.out.text + ran.err.text).find(error->line) != std::string::npos;
    };
    if (!error || is_shown()) return;
    (is_err_cut ? ran.err : ran.out) = folded_ends((is_err_cut ? report.err : report.out).ends(),
                                                   is_one_stream, limit, logs::text_of(*error));
  } catch (const std::system_error&) {
    // The ends are the answer, whether the log can be read or not.
  }
}

void note_if_incident(const os::attached_report& report, const request& asked, const outcome& ran,
                      const workspace& place) {
  constexpr std::size_t stream_bytes = kib;
  const auto& exit = report.exit.value();
  const bool ran_outside = place.sandbox && !asked.record.is_sandboxed;
  if (place.settings.is_tenant ||
      (exit.exit_code == 0 && exit.seen.blocked.empty() && !ran_outside))
    return;
  note_incident(place.state, place.tenant,
                {asked.record.command, exit.seen.blocked, exit.exit_code, exit.signal,
                 view_ends(report.out.ends(), view_style::terminal, stream_bytes).text +
                     view_ends(report.err.ends(), view_style::terminal, stream_bytes).text,
                 ran_outside, ran.change.has_value()});
}

std::variant<outcome, interruption> await_command(const request& asked, running_command running,
                                                  const workspace& place,
                                                  const std::stop_token& stop) {
  auto& [command, start] = running;
  const auto news = command->wait(stop);
  if (const auto* label = std::get_if<std::string>(&news))
    return interruption{std::move(running), *label};
  const auto& report = std::get<os::attached_report>(news);
  if (const auto& exit = report.exit) {
    const auto& memory = asked.command.launch.memory;
    if (exit->ending == os::ending::no_such_cwd && !memory.file.empty() && !memory.moves_shell) {
      throw failure{error_class::not_found,
                    fmt::format("Nothing was run: the shell's folder is gone ({}). Give `cwd` to "
                                "move it, such as \".\" for the root.",
                                printable(exit->error))};
    }
    if (exit->ending == os::ending::no_such_cwd)
      throw bad_cwd(exit->error, asked.command.launch.sandbox.has_value());
    if (exit->ending == os::ending::spawn_failed)
      throw failure{error_class::spawn_failed, exit->error};
  }
  const auto limit = asked.max_bytes;
  outcome ran{.exit = report.exit,
              .out = view_ends(report.out.ends(), asked.style, limit),
              .err = view_ends(report.err.ends(), asked.style, limit),
              .stdout_bytes = report.out.total_bytes,
              .stderr_bytes = report.err.total_bytes,
              .duration = elapsed_since(start)};
  if (asked.record.is_sandboxed)
    ran.change = change_of(changes::change_id_for(asked.record.id),
                           ran.exit.value_or(os::command_exit{}).seen.unrecorded, place);
  if (!ran.must_become_job()) {
    note_if_incident(report, asked, ran, place);
    command->finish();
    return ran;
  }
  try {
    command->keep(stop);
    ran.kept = std::move(command);
    ran.refused_bytes =
        os::log_reader{asked.command.folder}.refused_bytes(0, ran.stdout_bytes + ran.stderr_bytes);
  } catch (const failure& refused) {
    ran.as_job = failure{error_class::storage_failed, refused.message};
  } catch (const std::system_error&) {
    // The command has run, so its result is the answer even if the log cannot be looked at.
    if (!ran.kept) throw;
  }
  if (ran.truncated() && asked.style == view_style::terminal) keep_what_matters(ran, report, asked);
  return ran;
}

std::string ending_in_newline(const std::string& text) {
  return text.empty() || text.ends_with('\n') ? text : text + '\n';
}

/// What the model must know about the job that the command became.
std::string job_note(const outcome& ran, const job& record) {
  std::vector<std::string> notes;
  if (!ran.exit) {
    notes.push_back(
        fmt::format("job_output continues it from offset {} and job_status waits for it",
                    ran.stdout_bytes + ran.stderr_bytes));
  }
  if (ran.refused_bytes > 0) {
    notes.push_back(fmt::format("the disk was full, so job_output lacks {} bytes of the output",
                                ran.refused_bytes));
  } else if (ran.truncated()) {
    notes.emplace_back(record.stored_bytes < record.output_bytes
                           ? "the output was cut; job_output has the newest part of it"
                           : "the output was cut; job_output has all of it");
  }
  if (ran.exit && ran.exit->processes_left > 0) {
    notes.push_back(leftovers_text(ran.exit->processes_left));
  }
  return fmt::format("kept as {}, {}: {}", record.id, name_of(record.state),
                     fmt::join(notes, "; "));
}

void add_job(tool_result& result, const outcome& ran) {
  if (const auto* record = std::get_if<job>(&*ran.as_job)) {
    result.structured["job_id"] = record->id;
    result.structured["state"] = name_of(record->state);
    result.add_note(job_note(ran, *record));
    return;
  }
  auto cause = std::get<failure>(*ran.as_job);
  cause.message =
      "The command could not be kept as a job, so what remained of it was ended and "
      "only the output shown here is left. " +
      cause.message;
  result.error = std::move(cause);
}

tool_result present(const outcome& ran, const workspace& place) {
  tool_result result{.text = ending_in_newline(ran.out.text),
                     .structured = {{"stdout", ran.out.text},
                                    {"stderr", ran.err.text},
                                    {"stdout_bytes", ran.stdout_bytes},
                                    {"stderr_bytes", ran.stderr_bytes},
                                    {"truncated", ran.truncated()},
                                    {"duration_ms", ran.duration.count()}}};
  if (!ran.err.text.empty()) result.text += "[stderr]\n" + ending_in_newline(ran.err.text);
  auto ending = ran.exit ? ending_text(ran.exit->exit_code, ran.exit->signal) : "";
  if (ending.empty()) ending = "still running";
  result.text += fmt::format("[{} after {}]", ending, readable(ran.duration));
  if (const auto bytes = ran.out.overwritten_bytes + ran.err.overwritten_bytes; bytes > 0) {
    result.structured["overwritten_bytes"] = bytes;
    result.add_note(overwritten_text(bytes) + "; `raw` shows them");
  }

  if (const auto& exit = ran.exit) {
    set_ending(result.structured, exit->exit_code, exit->signal);
    add_failed_stage(result, exit->stage_exit_codes);
    if (!exit->why_shell_not_kept.empty())
      result.add_note("the shell keeps nothing from this command: " + exit->why_shell_not_kept);
    if (exit->processes_left > 0) result.structured["processes_left"] = exit->processes_left;

    if (exit->limit) {
      result.structured["limit"] = *exit->limit;
      result.error =
          failure{error_class::quota_exceeded,
                  fmt::format("The command met a limit: {}. Split the work, or have it use less.",
                              exit->error)};
    }
    if (exit->ending == os::ending::timed_out) {
      result.error = failure{error_class::shell_timeout,
                             "The command reached its time limit and was killed. Use job_start for "
                             "long commands, or on_timeout \"detach\" to let one go on as a job."};
    }
  }
  if (ran.as_job) add_job(result, ran);
  const auto* record = ran.as_job ? std::get_if<job>(&*ran.as_job) : nullptr;
  if (record != nullptr || ran.exit)
    add_seen(result, record != nullptr ? record->seen : ran.exit->seen);
  add_changes(result, ran.change, place);
  return result;
}

using shared_request = std::shared_ptr<const request>;

void conclude(call& self, const shared_request& asked, outcome ran, const workspace& place) {
  if (!ran.kept) return self.finish(present(ran, place));
  self.adopt_job(asked->record, [&self, ran, &place](or_failure<job> adopted) mutable {
    const auto* refused = std::get_if<failure>(&adopted);
    if (refused == nullptr) {
      ran.kept->release();
    } else if (refused->kind != error_class::actor_crashed) {
      ran.kept->discard();
    }
    ran.as_job = std::move(adopted);
    self.finish(present(ran, place));
  });
}

void run(call& self, const shared_request& asked, const workspace& place,
         const std::optional<running_command>& running = {}) {
  self.offload(
      [asked, running, may_ask = self.can_ask_user(), &place](const auto& stop) {
        return await_command(*asked, running ? *running : start_command(*asked, place, may_ask),
                             place, stop);
      },
      [asked, &self, &place](std::variant<outcome, interruption> news) {
        if (auto* ran = std::get_if<outcome>(&news))
          return conclude(self, asked, std::move(*ran), place);
        const auto& [going_on, label] = std::get<interruption>(news);
        self.ask_user(question_about_host(label, place));
        run(self, asked, place, going_on);
      });
}

call_plan plan(const shared_request& asked, const workspace& place) {
  return {.time_limit = *asked->command.launch.timeout + os::kill_grace,
          .run = [asked, &place](call& self) { run(self, asked, place); }};
}

}  // namespace

tool shell_run(const workspace& place, leave from_client) {
  const auto& shell = place.settings.shell;
  return {
      .name = "shell_run",
      .title = "Run a command",
      .description = fmt::format("Run a bash command and get its output and exit code. After {} it "
                                 "goes on as a job. There is no terminal. Long output keeps "
                                 "its ends and first error; job_output has the rest.",
                                 readable(shell.default_timeout)),
      .hints = {.destructive = true, .open_world = true},
      .parameters = command_parameters(
          {shell_parameter("Any name. Calls with the same one keep their folder, exported "
                           "variables, functions and umask."),
           {.name = "timeout_ms",
            .kind = value_kind::integer,
            .description = fmt::format("Kill it then. At most {}.", shell.max_timeout.count()),
            .minimum = 1},
           {.name = "on_timeout",
            .kind = value_kind::text,
            .description = "detach lets it go on as a job.",
            .choices = {"kill", "detach"}},
           {.name = "max_output_bytes",
            .kind = value_kind::integer,
            .description = fmt::format("For each stream. Default {}, at most {}.",
                                       std::min(default_text_bytes, shell.max_output_bytes),
                                       shell.max_output_bytes),
            .minimum = 1},
           {"raw", value_kind::flag, "Keep colour codes and redrawn lines."}}),
      .result_fields =
          with_changes(with_stages(with_seen(schema::fields({{"exit_code", "integer"},
                                                             {"signal", "string"},
                                                             {"stdout", "string"},
                                                             {"stderr", "string"},
                                                             {"stdout_bytes", "integer"},
                                                             {"stderr_bytes", "integer"},
                                                             {"truncated", "boolean"},
                                                             {"overwritten_bytes", "integer"},
                                                             {"duration_ms", "integer"},
                                                             {"job_id", "string"},
                                                             {"state", "string"},
                                                             {"limit", "string"},
                                                             {"processes_left", "integer"}})))),
      .may_ask = true,
      .plan = [&place, from_client](const arguments& given) {
        return plan_in_shell(
            given, place, [&place, from_client](const arguments& same, const named_shell& named) {
              return plan(
                  std::make_shared<const request>(read_request(same, place, named, from_client)),
                  place);
            });
      }};
}

}  // namespace bulkhead
