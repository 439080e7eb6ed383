#include <fmt/format.h>

#include "keeper/terminal_client.hpp"
#include "tools/changes/change_lookup.hpp"
#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/jobs/logs/watches.hpp"
#include "tools/jobs/terminal/keys.hpp"
#include "tools/jobs/terminal/screen.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

struct request {
  std::string job_id;
  keystrokes input;
  logs::written_pattern written_until;
  logs::follow_limits limits;
  std::optional<std::int64_t> offset;
  std::size_t limit;
  logs::shared_bookmarks shown;
  bool shows_screen;
  bool names_wait;
  logs::shared_pattern until;
};

request read_request(const arguments& given, const workspace& place,
                     const logs::shared_bookmarks& shown) {
  return {*given.text("job_id"),
          keystrokes{given},
          {given, "until"},
          {wait_from(given, place, logs::default_wait), logs::least_search, true},
          given.integer("offset"),
          given.size("limit", default_text_bytes, max_text_bytes),
          shown,
          given.flag("screen"),
          given.has("wait_ms")};
}

failure not_running(const job& target) {
  return {error_class::conflict,
          fmt::format("Nothing was typed: the job is {}. {}", state_text(target),
                      target.has_ended()
                          ? "job_output has what it printed."
                          : "It takes no input yet: wait for its prompt with job_output.")};
}

/// A reply with nothing but echo looks like a program that hangs.
std::string remark_on_silence(const request& asked) {
  const auto text = asked.input.as_text();
  if (!asked.input.ends_input() && !text.empty() && static_cast<unsigned char>(text.back()) >= ' ')
    return "no answer yet, and no line feed for Enter was typed";
  return asked.until ? "no answer yet" : "no answer yet: `until` waits for one";
}

/// If the input has ended the job, this is likely the last look at it.
void conclude(call& self, const job& now, tool_result answer, const workspace& place) {
  if (!now.has_ended()) return finish_with_seen(self, now, std::move(answer));
  add_failed_stage(answer, now.stage_exit_codes);
  add_seen(answer, {.blocked = now.seen.blocked, .ports = now.seen.ports});
  finish_with_changes(self, now, place, std::move(answer));
}

void finish_with_activity(call& self, const job& target, tool_result answer,
                          const workspace& place) {
  glance_until(self, place, {target.id}, {},
               [answer = std::move(answer), &self, &place](const glance& seen) mutable {
                 if (seen.doing) {
                   set_activity(answer.structured, *seen.doing);
                   answer.text += fmt::format("\n[{}]", activity_text(*seen.doing));
                 }
                 advise_on_full_screen(answer, seen);
                 conclude(self, seen.record, std::move(answer), place);
               });
}

void await_answer(call& self, const request& asked, const os::input_receipt& receipt,
                  const workspace& place) {
  self.await_job(asked.job_id, {}, [=, &self, &place](const job& target) {
    const bool only_reads =
        asked.input.as_text().empty() && !asked.input.has_keys() && !asked.input.ends_input();
    const auto unseen =
        std::min(receipt.output_bytes, asked.offset ? logs::absolute_offset(*asked.offset, target)
                                                    : asked.shown->of(target));
    const auto from = asked.offset ? unseen : receipt.output_bytes;
    logs::question typed{
        .offset = only_reads ? from : receipt.output_bytes,
        .pattern = asked.until,
        .echo = {receipt.is_echoed ? asked.input.as_text() : "", asked.until.get()},
        .if_silent = remark_on_silence(asked),
        .unseen_from = unseen};
    logs::follow(self, place, target, logs::an_answer(from, {asked.limit}, std::move(typed)),
                 asked.limits, [asked, target, unseen, &self, &place](tool_result answer) {
                   asked.shown->advance(target, unseen, answer.structured["next_offset"]);
                   if (member(answer.structured, "matched") == false)
                     asked.written_until.explain_miss(answer);
                   finish_with_activity(self, target, std::move(answer), place);
                 });
  });
}

void show_screen(call& self, const request& asked, const job& target,
                 std::vector<std::string> earlier_rows, const workspace& place) {
  await_screen(self, place, target,
               {asked.until, asked.limits.wait, asked.shown, true, !asked.names_wait,
                std::move(earlier_rows), asked.input.as_text()},
               [asked, &self, &place](const job& now, tool_result screen) {
                 if (member(screen.structured, "matched") == false)
                   asked.written_until.explain_miss(screen);
                 conclude(self, now, std::move(screen), place);
               });
}

void require_open_terminal(const request& asked, const job& target, const workspace& place) {
  if (!target.is_interactive && asked.input.as_text().starts_with('\x03')) {
    throw failure{error_class::invalid_argument,
                  "Nothing was typed: the job has no terminal to take Ctrl-C. job_cancel ends it."};
  }
  if (target.placement) {
    throw failure{
        error_class::invalid_argument,
        "Nothing was typed: a job on a cluster has no terminal. Redirect its input from a file."};
  }
  if (!target.is_interactive) {
    throw failure{error_class::invalid_argument,
                  "Nothing was typed: the job has no terminal. Start it with job_start and "
                  "interactive true, or give it a `stdin`."};
  }
  if (place.sandbox && place.sandbox->cell.is_personal() && !target.is_sandboxed) {
    throw failure{error_class::denied,
                  "Nothing was typed: the job runs outside the sandbox. job_output reads it, and "
                  "job_cancel ends it."};
  }
  if (target.has_ended() || !target.started_at) throw not_running(target);
}

struct typing {
  std::vector<std::string> earlier_rows;
  bool awaits_prompt = false;
  std::optional<os::input_receipt> receipt;
};

typing send(const request& asked, const job& target, const os::job_folder& folder,
            const std::stop_token& stop) {
  typing done;
  if (asked.shows_screen && asked.until) {
    const auto before = os::look_at_terminal(folder, os::row_form::text, stop);
    if (before && before->screen) done.earlier_rows = before->screen->rows;
  } else if (asked.names_wait && !asked.until && asked.limits.wait.count() > 0) {
    const auto doing =
        activity_of(target, folder, os::look_at_terminal(folder, os::row_form::none, stop));
    done.awaits_prompt = doing && doing->kind == job_activity::waiting;
  }
  done.receipt = asked.input.send(folder, stop);
  return done;
}

void await_prompt(call& self, request asked, const os::input_receipt& receipt,
                  const workspace& place) {
  const glance_wait wait{.patience = std::exchange(asked.limits.wait, {}), .follows_effect = true};
  glance_until(self, place, {asked.job_id}, wait, [asked, receipt, &self, &place](const glance&) {
    await_answer(self, asked, receipt, place);
  });
}

void type(call& self, const request& asked, const job& target, const workspace& place) {
  require_open_terminal(asked, target, place);
  self.offload([asked, target, folder = place.state.job(target.id)](
                   const auto& stop) { return send(asked, target, folder, stop); },
               [asked, target, &self, &place](typing done) {
                 if (done.receipt && asked.shows_screen)
                   return show_screen(self, asked, target, std::move(done.earlier_rows), place);
                 if (done.receipt && done.awaits_prompt)
                   return await_prompt(self, asked, *done.receipt, place);
                 if (done.receipt) return await_answer(self, asked, *done.receipt, place);
                 self.await_job(
                     asked.job_id,
                     {.until = &job::has_ended, .patience = start_patience, .is_open_ended = false},
                     [](const job& ended) { throw not_running(ended); });
               });
}

void run(call& self, const request& asked, const workspace& place) {
  asked.written_until.compile(
      self, [asked = asked, &self, &place](logs::shared_pattern until) mutable {
        asked.until = std::move(until);
        self.await_job(asked.job_id, until_under_way(), [asked, &self, &place](const job& target) {
          type(self, asked, target, place);
        });
      });
}

json result_fields() {
  auto fields = with_changes(with_stages(with_screen(with_seen(logs::page_schema_fields()))));
  fields.update(schema::fields({{"earlier_output", "string"}}));
  return fields;
}

}  // namespace

tool job_input(const workspace& place, const logs::shared_bookmarks& shown) {
  return {
      .name = "job_input",
      .title = "Type into a job",
      .description =
          "Type into the terminal of a job started with interactive true, and get the output "
          "that follows. Returns when until matches, at the next prompt if wait_ms is given, or "
          "else once the output pauses.",
      .hints = {.destructive = true, .open_world = true},
      .parameters = {job_id_parameter(),
                     {.name = "text",
                      .kind = value_kind::text,
                      .description = "Typed as it is: end it with a line feed for Enter.",
                      .max_bytes = os::max_input_bytes},
                     keystrokes::keys_parameter(),
                     screen_parameter(),
                     {"eof", value_kind::flag, "Then end the input, as Ctrl-D does."},
                     {"offset", value_kind::integer, "Start the output at this byte."},
                     logs::limit_parameter(),
                     wait_parameter(fmt::format("(default {})", logs::default_wait.count()), place),
                     logs::pattern_parameter(
                         "until",
                         "Wait for a line to match this RE2 regex, such as the next prompt.")},
      .result_fields = result_fields(),
      .plan = [&place, shown](const arguments& given) {
        const auto asked = read_request(given, place, shown);
        // It must get through when the slots are taken, to answer a prompt or to interrupt.
        return call_plan{
            .needs_slot = false,
            .time_limit = start_patience + keystrokes::longest_pauses + asked.limits.longest(),
            .run = [asked, &place](call& self) { run(self, asked, place); }};
      }};
}

}  // namespace bulkhead
