#include <fmt/format.h>

#include <boost/range/adaptor/reversed.hpp>

#include "base/lines.hpp"
#include "base/output_view.hpp"
#include "base/utf8.hpp"
#include "changes/store/clearing.hpp"
#include "tools/changes/change_tools.hpp"
#include "tools/changes/change_view.hpp"
#include "tools/changes/diffs.hpp"
#include "tools/files/file_request.hpp"
#include "tools/files/file_view.hpp"
#include "tools/jobs/job_view.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t listed_command_bytes = 120;
constexpr std::size_t output_bytes = 4 * kib;

std::string time_of(const changes::heading& head) {
  return iso8601(
      timestamp{std::chrono::floor<milliseconds>(std::chrono::nanoseconds{head.started_ns})});
}

json entry_fields(const changes::change_view& change, std::size_t command_bytes,
                  const workspace& place) {
  const auto& head = change.head;
  auto fields = change_fields(head.id, change.told, place);
  fields.update({{"source", head.source}, {"started_at", time_of(head)}});
  if (!head.subject.empty())
    fields[head.source == changes::undo_source ? "undid" : "command"] =
        abbreviated(head.subject, command_bytes);
  if (change.is_open) fields["running"] = true;
  return fields;
}

std::string entry_text(const changes::change_view& change, std::size_t command_bytes,
                       const workspace& place) {
  const auto& head = change.head;
  const auto subject = printable(abbreviated(head.subject, command_bytes));
  const auto what = head.source == changes::command_source ? "$ " + subject
                    : head.source == changes::undo_source  ? "undo of " + subject
                                                           : head.source;
  return fmt::format("{} {}{} {}\n  {}", head.id, time_of(head),
                     change.is_open ? " (still running)" : "", what,
                     change_text(change.told, place));
}

bool touches(const changes::store& kept, const std::string& id, const std::string& path) {
  const auto steps = changes::journal_of(kept, id);
  const auto overlaps = [&](const changes::effect& made, const std::string& name) {
    return !name.empty() &&
           (os::is_within(name, path) || (made.is_moved && os::is_within(path, name)));
  };
  return steps && std::ranges::any_of(changes::effects_of(steps->steps), [&](const auto& each) {
           return overlaps(each, each.origin) || overlaps(each, each.path);
         });
}

tool_result list(const arguments& given, const std::string& path, const changes::store& kept,
                 files::allowance& left, const workspace& place) {
  if (given.flag("diff"))
    throw failure{error_class::invalid_argument, "`diff` is of one change: give its `change_id`."};
  const paging pages{"changes", path};
  const auto resumed = pages.resumed_from(given, 1);
  tool_result result{.structured = {{"changes", json::array()}}};
  std::optional<files::cut> cut;
  const auto all = kept.list();
  for (const auto& each : boost::adaptors::reverse(all)) {
    const auto time = static_cast<std::uint64_t>(each.head.started_ns);
    if (resumed && time > resumed->numbers[0]) continue;
    auto hit = left.visit_entry();
    const auto change = hit ? std::nullopt : changes::view_of(kept, each.head.id);
    if (change && (path.empty() || touches(kept, each.head.id, path))) {
      auto fields = entry_fields(*change, listed_command_bytes, place);
      if (!(hit = left.add_result(to_line(fields).size()))) {
        result.structured["changes"].push_back(std::move(fields));
        result.text += entry_text(*change, listed_command_bytes, place) + '\n';
      }
    }
    if (hit) cut = {*hit, {{time}}};
    if (hit) break;
  }
  if (result.text.empty() && !cut)
    result.text =
        path.empty() ? "No changes are kept." : "No change that is kept touched that path.";
  pages.report(result, cut);
  return result;
}

void add_command(tool_result& result, const changes::store& kept, const std::string& id,
                 const workspace& place) {
  if (const auto job = changes::job_id_for(id);
      std::filesystem::exists(place.state.job(job).path())) {
    result.structured["job_id"] = job;
    result.text += "\n  job: " + job;
  }
  const auto report = filed_report(kept, id);
  if (!report) return;
  const auto& exit = report->exit.value();
  set_ending(result.structured, exit.exit_code, exit.signal);
  result.text += "\n  " + ending_text(exit.exit_code, exit.signal);
  add_seen(result, {exit.seen.blocked, exit.seen.hosts});
  const auto output = view_ends(report->out.ends(), view_style::terminal, output_bytes).text;
  if (output.empty()) return;
  result.structured["output"] = output;
  result.text +=
      "\n[output]\n" + output.substr(0, output.size() - (output.ends_with('\n') ? 1 : 0));
  result.text += "\n[end of output]";
}

/// As much as fits, in whole lines where there is one.
std::string_view start_of(std::string_view diff, std::size_t room) {
  if (diff.size() <= room) return diff;
  const auto lines = files::line_start(diff, room);
  return diff.substr(0, lines > 0 ? lines : boundary_at_or_after(diff, room));
}

tool_result show_one(const arguments& given, const std::string& path, const changes::store& kept,
                     files::allowance& left, const workspace& place) {
  const auto id = *given.text("change_id");
  const auto change = changes::is_change_id(id) ? changes::view_of(kept, id) : std::nullopt;
  const auto steps = change ? changes::journal_of(kept, id) : std::nullopt;
  if (!steps) throw no_such_change(id);
  const auto effects = changes::effects_of(steps->steps);
  const auto rows =
      changes::list_effects(
          effects, steps->ignored, [](auto&) { return changes::reliance::nothing; }, path)
          .rows;
  const bool has_diff = given.flag("diff");
  const paging pages{id, path, has_diff};
  const auto resumed = pages.resumed_from(given, 2);
  tool_result result{entry_text(*change, SIZE_MAX, place), entry_fields(*change, SIZE_MAX, place)};
  if (!resumed) add_command(result, kept, id, place);
  auto listed = json::array();
  std::string diff;
  std::optional<files::cut> cut;
  auto offset = resumed ? resumed->numbers[1] : 0;
  for (auto index = resumed ? resumed->numbers[0] : 0; index < rows.size() && !cut; ++index) {
    if (offset == 0) {
      auto fields = row_fields(rows[index], place);
      if (const auto hit = left.add_result(to_line(fields).size())) {
        cut = {*hit, {{index, 0}}};
        break;
      }
      listed.push_back(std::move(fields));
      result.text += '\n' + row_line(rows[index], place);
    }
    const auto whole = has_diff ? diff_of(rows[index], kept, place) : "";
    const auto rest = std::string_view{whole}.substr(std::min<std::size_t>(offset, whole.size()));
    const auto part = start_of(
        rest,
        std::max<std::size_t>(left.limits().bytes - std::min(diff.size(), left.limits().bytes), 1));
    diff += part;
    if (part.size() < rest.size()) {
      cut = {files::budget_kind::bytes, {{index, offset + part.size()}}};
    } else if (index + 1 < rows.size() && diff.size() >= left.limits().bytes) {
      cut = {files::budget_kind::bytes, {{index + 1, 0}}};
    } else if (index + 1 < rows.size() && left.is_out_of_time()) {
      cut = {files::budget_kind::time, {{index + 1, 0}}};
    }
    offset = 0;
  }
  result.structured["paths"] = std::move(listed);
  if (has_diff) result.structured["diff"] = diff;
  if (!diff.empty()) result.text += "\n\n" + diff;
  if (rows.empty() && !path.empty()) result.add_note("it changed nothing at that `path`");
  pages.report(result, cut);
  return result;
}

}  // namespace

tool_result show_changes(const arguments& given, files::allowance& left, const workspace& place) {
  const auto kept = changes::whole_store(place.changes.value());
  if (!given.has("cursor") && !given.has("change_id")) changes::remove_expired(kept);
  const auto written = given.text("path").value_or("");
  const auto path = written.empty() ? "" : path_asked_for(written, place);
  return given.text("change_id").value_or("").empty() ? list(given, path, kept, left, place)
                                                      : show_one(given, path, kept, left, place);
}

tool fs_changes(const workspace& place) {
  auto entry = change_schema_fields();
  entry.update(schema::fields({{"source", "string"},
                               {"command", "string"},
                               {"undid", "string"},
                               {"started_at", "string"},
                               {"running", "boolean"}}));
  auto fields = with_seen(entry);
  fields.erase("ports");
  fields.update(schema::fields({{"diff", "string"},
                                {"job_id", "string"},
                                {"exit_code", "integer"},
                                {"signal", "string"},
                                {"output", "string"}}));
  fields["changes"] = schema::list_of(schema::object(std::move(entry)));
  return {.name = "fs_changes",
          .title = "See what was changed",
          .description =
              "List what commands and file tools have changed, newest first. With "
              "change_id: that change's paths, its command's output, and its diff.",
          .hints = reads_files,
          .parameters = {change_id_parameter(false),
                         path_parameter(
                             "Only this file or folder. Opens a folder that is summed up.", false),
                         {"diff", value_kind::flag, "With change_id."},
                         max_bytes_parameter(place),
                         cursor_parameter()},
          .result_fields = paging::schema_with(std::move(fields)),
          .plan = plan_file_work(place, show_changes)};
}

}  // namespace bulkhead
