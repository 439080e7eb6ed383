#include <unordered_map>

#include "base/names.hpp"
#include "base/output_view.hpp"
#include "base/utf8.hpp"
#include "changes/history.hpp"
#include "features/console/inquiry.hpp"
#include "keeper/terminal_client.hpp"
#include "tools/jobs/job_view.hpp"

namespace bulkhead::console {
namespace {

constexpr std::size_t log_page_bytes = 128 * kib;

json list_jobs(const inquiry& asked) {
  std::unordered_map<std::string_view, const workspace_figures*> owners;
  for (const auto& each : asked.workspaces) owners[each.id] = &each;
  job_search wanted{
      {job_state_named(asked.given.text("state").value_or("")), page_length, asked.position()}};
  if (asked.given.has("workspace")) wanted.tenant = asked.workspace().id;
  wanted.is_included = [&](std::string_view tenant) { return owners.contains(tenant); };
  wanted.text = asked.given.text("text").value_or("");
  const auto found = asked.server.actors.jobs.search(wanted);
  json page{{"items", json::array()}};
  for (const auto& each : found.jobs)
    page["items"].push_back(fields_of(each, *owners.at(each.tenant)));
  if (found.has_more) page["next"] = {{"before", found.last_sequence}};
  return page;
}

json show_job(const inquiry& asked) {
  const auto shown = job_meant(asked);
  auto fields = fields_of(shown, asked.workspace());
  const auto change = changes::change_id_for(shown.id);
  if (changes::is_stored({.folder = asked.server.state.changes(shown.tenant)}, change))
    fields["change_id"] = change;
  const auto terminal =
      shown.is_interactive ? os::look_at_terminal(asked.server.state.job(shown.id)) : std::nullopt;
  if (terminal && terminal->screen) {
    const auto& screen = *terminal->screen;
    fields["screen"] = {{"rows", screen.rows}, {"highlights", json::array()}};
    if (screen.shows_cursor) fields["screen"]["cursor"] = {screen.cursor_row, screen.cursor_col};
    for (const auto& [row, text] : screen.highlights)
      fields["screen"]["highlights"].push_back({{"row", row}, {"text", text}});
  }
  return fields;
}

/// Of the stretch that ends at `end`: that of a line, unless one line fills it.
std::uint64_t start_before(const os::log_reader& log, std::uint64_t end, std::size_t limit) {
  const auto [offset, bytes] = log.read(end - std::min<std::uint64_t>(end, limit), limit);
  if (log.segments().empty() || offset <= log.segments().front().offset) return offset;
  const auto line = bytes.find('\n');
  return line != std::string::npos && offset + line + 1 < end
             ? offset + line + 1
             : offset + boundary_at_or_after(bytes, 0);
}

/// A last line that is still being written comes apart, as `partial`, and is to be asked for again.
json read_log(const inquiry& asked) {
  const auto owner = job_meant(asked);
  const os::log_reader log{asked.server.state.job(owner.id).path()};
  const auto limit = asked.given.size("limit", log_page_bytes, log_page_bytes);
  const auto end = std::min(asked.position().value_or(log.end()), log.end());
  const auto from =
      asked.given.has("offset") ? *asked.position("offset") : start_before(log, end, limit);
  auto [offset, bytes] = log.read(from, limit);
  if (bytes.empty()) offset = from;
  bytes.resize(std::min<std::uint64_t>(bytes.size(), end - std::min(end, offset)));

  const bool is_last = offset + bytes.size() == log.end();
  const bool goes_on =
      is_last ? !owner.is_settled() : bytes.size() == limit && offset + limit != end;
  auto whole = goes_on ? bytes.rfind('\n') + 1 : bytes.size();
  const bool is_one_line = whole == 0 && bytes.size() == limit;
  if (is_one_line) whole = limit;
  const auto room = 3 * limit;  // For every byte to be shown as U+FFFD.
  const auto lines = view_start(std::string_view{bytes}.substr(0, whole),
                                {view_style::terminal, room, is_one_line});
  const auto next = offset + (is_one_line ? lines.consumed : whole);
  return {
      {"text", lines.text},
      {"partial", is_last ? view_start(std::string_view{bytes}.substr(next - offset),
                                       {view_style::terminal, room, true})
                                .text
                          : ""},
      {"offset", offset},
      {"next_offset", next},
      {"first_offset", log.segments().empty() ? owner.output_bytes : log.segments().front().offset},
      {"total_bytes", std::max(log.end(), owner.output_bytes)},
      {"is_redrawn", lines.overwritten_bytes > 0},
      {"is_last", is_last || bytes.empty()},
      {"has_ended", owner.is_settled()}};
}

}  // namespace

job job_meant(const inquiry& asked) {
  const auto found = asked.server.actors.jobs.look_at(asked.given.text("job_id").value_or(""));
  if (found && found->tenant == asked.workspace().id) return *found;
  throw failure{error_class::not_found,
                "There is no such job. It may have passed its time of retention."};
}

json fields_of(const job& shown, const workspace_figures& owner) {
  tool_result result{.structured = job_fields(shown, shown.command.size())};
  add_seen(result, shown.seen);
  add_failed_stage(result, shown.stage_exit_codes);
  result.structured.update({{"workspace", owner.name},
                            {"root", os::shown_name(owner.root)},
                            {"is_live", !shown.is_settled()},
                            {"is_sandboxed", shown.is_sandboxed}});
  return result.structured;
}

std::vector<topic> job_topics() {
  const auto id = text_parameter("job_id", true);
  const parameter state{.name = "state",
                        .kind = value_kind::text,
                        .choices = {job_state_names.begin(), job_state_names.end()}};
  const parameter limit{
      .name = "limit", .kind = value_kind::integer, .minimum = 2 * max_sequence_bytes};
  return {{"jobs",
           topic::one_or_all,
           {state, text_parameter("text"), count_parameter("before")},
           list_jobs},
          {"job", topic::one_workspace, {id}, show_job},
          {"log",
           topic::one_workspace,
           {id, count_parameter("offset"), count_parameter("before"), limit},
           read_log}};
}

}  // namespace bulkhead::console
