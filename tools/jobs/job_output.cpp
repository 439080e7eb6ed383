#include "tools/jobs/job_request.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/jobs/logs/watches.hpp"
#include "tools/jobs/terminal/screen.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_context = 20;

struct request {
  std::string job_id;
  std::int64_t offset;
  logs::page_format format;
  logs::written_pattern written_until;
  logs::written_pattern written_grep;
  milliseconds wait;
  logs::shared_bookmarks shown;
  std::size_t context;
  bool shows_screen;
  logs::shared_pattern until;
  logs::shared_pattern grep;
};

request read_request(const arguments& given, const workspace& place,
                     const logs::shared_bookmarks& shown) {
  const logs::written_pattern until{given, "until"};
  return {*given.text("job_id"),
          given.integer("offset").value_or(0),
          {given.size("limit", default_text_bytes, max_text_bytes),
           given.flag("raw") ? view_style::raw : view_style::terminal},
          until,
          {given, "grep"},
          wait_from(given, place, until.is_given() ? logs::default_wait : milliseconds{0}),
          shown,
          given.size("context", 0, max_context),
          given.flag("screen")};
}

void answer(call& self, const request& asked, const job& owner, tool_result result) {
  const auto& lines = member(result.structured, "line_offsets");
  if (lines.is_array() && lines.empty()) asked.written_grep.explain_miss(result);
  if (member(result.structured, "matched") == false) asked.written_until.explain_miss(result);
  if (member(result.structured, "state") != "completed")
    return finish_with_seen(self, owner, std::move(result));
  self.await_job(owner.id, {}, [&self, result](const job& now) mutable {
    add_failed_stage(result, now.stage_exit_codes);
    finish_with_seen(self, now, std::move(result));
  });
}

/// Once the wait for `until` is over, however it went.
void grep_afterwards(call& self, const request& asked, std::uint64_t from, bool matched,
                     const workspace& place) {
  self.await_job(asked.job_id, {}, [=, &self, &place](const job& owner) {
    logs::follow(self, place, owner,
                 logs::matching_lines(from, asked.format, asked.grep, asked.context),
                 {.search = place.settings.files.default_timeout},
                 [&self, asked, owner, matched](tool_result lines) {
                   logs::note_match(lines, matched);
                   answer(self, asked, owner, std::move(lines));
                 });
  });
}

void run(call& self, const request& asked, const job& owner, const workspace& place) {
  if (asked.shows_screen) {
    return await_screen(self, place, owner, {asked.until, asked.wait, asked.shown},
                        [asked, &self](const job& now, tool_result screen) {
                          answer(self, asked, now, std::move(screen));
                        });
  }
  const auto from = logs::absolute_offset(asked.offset, owner);
  const auto follow = [&](std::shared_ptr<logs::watch> wanted, milliseconds search) {
    logs::follow(self, place, owner, std::move(wanted), {asked.wait, search},
                 [=, &self, &place](tool_result result) {
                   if (!asked.grep)
                     asked.shown->advance(owner, from, result.structured["next_offset"]);
                   if (!asked.until || !asked.grep)
                     return answer(self, asked, owner, std::move(result));
                   grep_afterwards(self, asked, from, result.structured["matched"], place);
                 });
  };
  if (asked.until)
    return follow(logs::a_match(from, asked.format, asked.until), logs::least_search);
  if (!asked.grep) return follow(logs::any_text(from, asked.format), {});
  follow(logs::matching_lines(from, asked.format, asked.grep, asked.context),
         place.settings.files.default_timeout);
}

void compile_and_run(call& self, const std::shared_ptr<request>& asked, const workspace& place) {
  asked->written_until.compile(self, [asked, &self, &place](logs::shared_pattern until) {
    asked->until = std::move(until);
    asked->written_grep.compile(self, [asked, &self, &place](logs::shared_pattern grep) {
      asked->grep = std::move(grep);
      self.await_job(asked->job_id, {},
                     [asked, &self, &place](const job& owner) { run(self, *asked, owner, place); });
    });
  });
}

call_plan plan(const std::shared_ptr<request>& asked, const workspace& place) {
  const bool greps = asked->written_grep.is_given();
  if (greps && asked->shows_screen)
    throw failure{error_class::invalid_argument,
                  "`grep` searches the output, and does not go with `screen`."};
  auto time_limit =
      std::max(asked->wait, asked->written_until.is_given() ? logs::least_search : milliseconds{0});
  if (greps) time_limit += place.settings.files.default_timeout;
  // One page is too little work to queue for, and a wait must hold no slot.
  return {.needs_slot = greps, .time_limit = time_limit, .run = [asked, &place](call& self) {
            compile_and_run(self, asked, place);
          }};
}

json result_fields() {
  auto fields = with_stages(with_screen(with_seen(logs::page_schema_fields())));
  fields.update(schema::fields({{"truncated", "boolean"}, {"budget_hit", "string"}}));
  fields["line_offsets"] = schema::list_of({{"type", "integer"}});
  return fields;
}

}  // namespace

tool job_output(const workspace& place, const logs::shared_bookmarks& shown) {
  return {
      .name = "job_output",
      .title = "Read a job's output",
      .description =
          "Read a job's output, stdout and stderr together, while it runs or afterwards. Pass "
          "next_offset as offset to go on; offset -4000 gives the last 4000 bytes.",
      .hints = {.read_only = true, .idempotent = true},
      .parameters =
          {job_id_parameter(),
           {"offset", value_kind::integer, "In bytes. Default 0; negative counts from the end."},
           logs::limit_parameter(),
           wait_parameter("for new output, or for until", place),
           logs::pattern_parameter(
               "until",
               "Wait for a line from offset on to match this RE2 regex, such as \"listening\"."),
           logs::pattern_parameter(
               "grep", "Give only the lines that match this RE2 regex, with byte offsets."),
           {.name = "context",
            .kind = value_kind::integer,
            .description = "Lines around each of those.",
            .minimum = 0},
           {"raw", value_kind::flag, "Keep colour codes and redrawn lines."},
           screen_parameter()},
      .result_fields = result_fields(),
      .plan = [&place, shown](const arguments& given) {
        return plan(std::make_shared<request>(read_request(given, place, shown)), place);
      }};
}

}  // namespace bulkhead
