#include <fmt/format.h>

#include "base/names.hpp"
#include "base/utf8.hpp"
#include "sandbox/network/host_list.hpp"
#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/jobs/logs/tail.hpp"
#include "tools/jobs/logs/watches.hpp"
#include "tools/jobs/placement_request.hpp"
#include "tools/jobs/tasks.hpp"
#include "tools/jobs/terminal/screen.hpp"
#include "tools/shell/command_request.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

/// Keeps deadlines far from overflow. A longer limit is no limit.
constexpr std::chrono::years longest_timeout{100};

struct request {
  job record;
  launch command;
  milliseconds wait;
  bool as_task;
  logs::written_pattern written_until;
  logs::shared_bookmarks shown;
  clearance where;
  bool shows_screen;
  bool names_wait;
  std::string blank_shell;  // It was named, and has nothing to start from.
  logs::shared_pattern until;

  logs::follow_limits limits() const {
    return {wait, written_until.is_given() ? logs::least_search : milliseconds{0}, true};
  }
};

/// Asking for a terminal's size or screen is asking for a terminal.
bool wants_terminal(const arguments& given) {
  const bool is_implied = given.has("rows") || given.has("cols") || given.flag("screen");
  const bool is_wanted = given.has("interactive") ? given.flag("interactive") : is_implied;
  if (given.flag("screen") && !is_wanted)
    throw failure{error_class::invalid_argument,
                  "`screen` needs a terminal, so `interactive` must be true."};
  if (is_wanted && !given.text("stdin").value_or("").empty())
    throw failure{error_class::invalid_argument,
                  "An interactive job reads its terminal, and no `stdin`. Type with job_input."};
  return is_wanted;
}

int extent_from(const arguments& given, const char* name, int usual, int most) {
  const auto wanted = given.integer(name).value_or(usual);
  if (wanted > most)
    throw failure{error_class::invalid_argument,
                  fmt::format("`{}` can be at most {}.", name, most)};
  return static_cast<int>(wanted);
}

request read_request(const arguments& given, const workspace& place, const named_shell& shell,
                     const logs::shared_bookmarks& shown, leave from_client) {
  auto command = launch_from(given, place, shell, wants_terminal(given));
  command.size.rows = extent_from(given, "rows", command.size.rows, terminal_size::max_rows);
  command.size.cols = extent_from(given, "cols", command.size.cols, terminal_size::max_cols);
  command.memory = {
      .definitions = command.memory.definitions};  // As a command with & does, it changes no shell.
  clearance where{given, command, place, from_client};
  command.timeout = std::optional<milliseconds>{given.integer("timeout_ms")};
  if (command.timeout > longest_timeout) command.timeout.reset();
  auto record = job_for(command, place);
  record.placement = placement_from(given, place, command.has_terminal);
  record.name = given.text("name");
  record.idempotency_key = given.text("idempotency_key");
  // Some clients fill every optional string with "".
  for (auto* text : {&record.name, &record.idempotency_key}) {
    if (*text == "") text->reset();
    if (*text) *text = place.secrets.apply(**text);
  }
  const logs::written_pattern until{given, "until"};
  const auto wait =
      wait_from(given, place,
                until.is_given() || given.flag("screen") ? logs::default_wait : milliseconds{0});
  return {std::move(record),
          std::move(command),
          wait,
          given.flag("as_task"),
          until,
          shown,
          std::move(where),
          given.flag("screen"),
          given.has("wait_ms"),
          shell.kept == os::kept_shell{} ? given.text("shell").value_or("") : ""};
}

or_failure<launch> if_cwd_exists(const launch& command, const workspace& place) try {
  if (command.sandbox) {
    const auto folder = place.roots.locate(os::shown_name(command.cwd));
    folder.root.open(folder.path, O_PATH | O_DIRECTORY);
  } else {
    os::open_file(command.cwd + "/.", O_PATH);
  }
  return command;
} catch (const failure&) {
  return command;  // Outside the roots, only the sandbox knows what there is.
} catch (const std::system_error& error) {
  return bad_cwd(fmt::format("cannot enter {}: {}", command.cwd, error.code().message()),
                 command.sandbox.has_value());
}

/// A failure is a value, since a key that is a repeat gets its job all the same.
or_failure<launch> prepared(const request& asked, const workspace& place, bool may_ask) try {
  auto command = asked.where.cleared(value_or_throw(if_cwd_exists(asked.command, place)));
  command.may_ask = may_ask && !asked.record.placement;
  if (command.sandbox && asked.record.placement) {  // The lists are not on that machine.
    auto& network = command.sandbox->network;
    network.hosts = os::hosts_allowed_by(network);
    network.lists.clear();
    network.ssh_agent.clear();
  }
  return command;
} catch (const failure& refused) {
  return refused;
}

using shared_request = std::shared_ptr<const request>;

tool_result present(const job& now, const request& asked, const workspace& place) {
  auto result = job_result(now, job_detail::brief);
  if (!asked.blank_shell.empty())
    result.add_note(fmt::format("no shell_run has changed a shell {}, so the job starts fresh",
                                in_quotes(asked.blank_shell)));
  result.tasks = {task_of(now, place)};
  result.prefers_task = asked.as_task;
  return result;
}

void await_line(call& self, const shared_request& asked, const job& started,
                const workspace& place) {
  const auto answer = [asked, id = started.id, &self, &place](const tool_result& page) {
    self.await_job(id, {}, [asked, page, &self, &place](const job& now) {
      auto result = present(now, *asked, place);
      logs::add_output(result, page);
      if (page.structured["matched"] == false) asked->written_until.explain_miss(result);
      asked->shown->advance(now, 0, page.structured["next_offset"]);
      finish_with_changes(self, now, place, std::move(result));
    });
  };
  logs::follow(self, place, started, logs::a_match(0, {logs::long_tail_bytes}, asked->until),
               asked->limits(), answer);
}

void show_screen(call& self, const shared_request& asked, const job& started,
                 const workspace& place) {
  await_screen(self, place, started,
               {asked->until, asked->wait, asked->shown, true, !asked->names_wait},
               [asked, &self, &place](const job& now, const tool_result& screen) {
                 auto result = present(now, *asked, place);
                 result.text += '\n' + screen.text;
                 result.structured.update(screen.structured);
                 finish_with_changes(self, now, place, std::move(result));
               });
}

void await_end_or_prompt(call& self, const shared_request& asked, const job& started,
                         const workspace& place) {
  glance_until(self, place, {started.id}, {.patience = asked->wait, .follows_effect = true},
               [asked, &self, &place](const glance& seen) {
                 auto result = present(seen.record, *asked, place);
                 add_activity(result, seen.doing);
                 advise_on_full_screen(result, seen);
                 logs::finish_with_tail(self, std::move(result), seen.record, place, asked->shown);
               });
}

void await_start(call& self, const shared_request& asked, const job& stored,
                 const workspace& place) {
  auto under_way = until_under_way();
  // A controller that is slow must not keep a slot from other calls.
  if (stored.placement) under_way.is_open_ended = under_way.follows_effect = true;
  self.await_job(stored.id, under_way, [asked, &self, &place](const job& started) {
    if (asked->shows_screen && started.is_interactive)
      return show_screen(self, asked, started, place);
    if (asked->until) return await_line(self, asked, started, place);
    if (asked->wait.count() > 0) return await_end_or_prompt(self, asked, started, place);
    auto result = present(started, *asked, place);
    if (!started.has_ended()) return self.finish(std::move(result));
    finish_with_changes(self, started, place, std::move(result));
  });
}

void submit(call& self, const shared_request& asked, const workspace& place) {
  self.offload([asked, may_ask = self.can_ask_user(),
                &place](const auto&) { return prepared(*asked, place, may_ask); },
               [asked, &self, &place](or_failure<launch> command) {
                 self.submit_job(asked->record, std::move(command),
                                 [asked, &self, &place](const job& stored) {
                                   await_start(self, asked, stored, place);
                                 });
               });
}

void run(call& self, const std::shared_ptr<request>& asked, const workspace& place) {
  asked->written_until.compile(self, [asked, &self, &place](logs::shared_pattern until) {
    asked->until = std::move(until);
    submit(self, asked, place);
  });
}

call_plan plan(const std::shared_ptr<request>& asked, const workspace& place) {
  return {.time_limit = start_patience + asked->limits().longest(),
          .run = [asked, &place](call& self) { run(self, asked, place); }};
}

std::vector<parameter> parameters_for(const workspace& place) {
  auto parameters = command_parameters(
      {{.name = "name",
        .kind = value_kind::text,
        .description = "It then works as its job_id.",
        .max_bytes = 200},
       {.name = "timeout_ms",
        .kind = value_kind::integer,
        .description = "Kill it after running this long. Default: no limit.",
        .minimum = 1},
       {.name = "idempotency_key",
        .kind = value_kind::text,
        .description = "Repeating a key returns its job and starts nothing.",
        .max_bytes = 256},
       {"interactive", value_kind::flag, "Give it a terminal, for job_input: a REPL, an editor."},
       {.name = "rows",
        .kind = value_kind::integer,
        .description = fmt::format("Default {}.", terminal_size{}.rows),
        .minimum = 2},
       {.name = "cols",
        .kind = value_kind::integer,
        .description = fmt::format("Default {}.", terminal_size{}.cols),
        .minimum = 2},
       screen_parameter(),
       shell_parameter("Start from this shell of shell_run."),
       {"as_task", value_kind::flag,
        "Answer with an MCP task, if the client has them. Not for a job that never ends."},
       wait_parameter("for its end, a prompt or until", place),
       logs::pattern_parameter("until", "Wait for a line, or a prompt, to match this RE2 regex.")});
  for (auto& each : placement_parameters(place)) parameters.push_back(std::move(each));
  return parameters;
}

}  // namespace

tool job_start(const workspace& place, const logs::shared_bookmarks& shown, leave from_client) {
  return {.name = "job_start",
          .title = "Start a job",
          .description =
              "Start a bash command as a job: a build, a test suite, a server. Returns its job_id "
              "at once. The job outlives this call and the server, and its output and exit code "
              "are kept. Do not put it in the background with &. Follow it with job_status and "
              "job_output.",
          .hints = {.destructive = true, .open_world = true},
          .parameters = parameters_for(place),
          .result_fields =
              logs::with_tail(with_screen(with_activity(with_changes(job_schema_fields(place))))),
          .gives_task = true,
          .may_ask = true,
          .plan = [&place, shown, from_client](const arguments& given) {
            return plan_in_shell(
                given, place, [=, &place](const arguments& same, const named_shell& shell) {
                  return plan(std::make_shared<request>(
                                  read_request(same, place, shell, shown, from_client)),
                              place);
                });
          }};
}

}  // namespace bulkhead
