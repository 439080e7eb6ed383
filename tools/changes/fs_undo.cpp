#include <fmt/format.h>

#include "base/utf8.hpp"
#include "tools/changes/change_lookup.hpp"
#include "tools/changes/change_tools.hpp"
#include "tools/changes/sandbox_guard.hpp"
#include "tools/files/file_request.hpp"
#include "tools/tool_list.hpp"

namespace bulkhead {
namespace {

using cause = changes::undo_refused::cause;

constexpr std::size_t max_paths = 1000;
constexpr std::size_t max_listed = 100;
/// It cannot stop halfway, so a call that had ended would only hide its outcome.
constexpr std::chrono::minutes time_limit{15};

changes::undo_request request_from(const arguments& given, const workspace& place) {
  changes::undo_request asked{.id = *given.text("change_id"),
                              .with_later = given.flag("since"),
                              .is_partial = given.flag("partial"),
                              .is_dry_run = given.flag("dry_run")};
  for (const auto& each : given.text_list("paths")) {
    if (each.empty()) throw failure{error_class::invalid_argument, "One of `paths` is empty."};
    asked.paths.push_back(path_asked_for(each, place));
  }
  return asked;
}

/// Sets the field, and gives the same in words.
std::string report(tool_result& result, const char* field, std::vector<std::string> paths,
                   const workspace& place) {
  const auto count = paths.size();
  paths.resize(std::min(count, max_listed));
  const auto shown = shown_paths(paths, place);
  result.structured[field] = shown;
  return some_of(shown, count);
}

/// What stands in the way, and what to do about it.
std::pair<const char*, const char*> words_for(cause why, const changes::undo_request& asked) {
  switch (why) {
    case cause::in_use:
      return {"these are still open for writing",
              "Cancel the job that has them, or undo the rest with `paths`."};
    case cause::shared:
      return {"another program had these open too, and what it wrote would be lost",
              "To restore one all the same, name it in `paths`."};
    case cause::overtaken:
      return {"someone else wrote these in between, and that work would be lost",
              "With `partial`, they go back only to what that left."};
    case cause::not_kept:
      return {"no copy is kept of these", "With `partial`, the rest is undone."};
    case cause::too_large:
      return {"these are larger than changes.max_bytes, so the undo could not be undone",
              "With `partial`, it goes ahead."};
    default:
      return {"later work on these would be lost",
              asked.with_later ? "Undo the rest with `paths`."
                               : "Undo the rest with `paths` or, if that work is in later changes, "
                                 "those too with `since`."};
  }
}

tool_result refusal_result(const changes::undo_refused& refused, const changes::undo_request& asked,
                           const workspace& place) {
  if (refused.why == cause::no_such_change) throw no_such_change(asked.id);
  if (refused.why == cause::no_such_path) {
    throw failure{
        error_class::not_found,
        fmt::format("Nothing was changed: {} has nothing at {}. fs_changes lists its paths.",
                    asked.id, in_quotes(shown_path(refused.paths.front(), place)))};
  }
  tool_result result;
  const auto [obstacle, remedy] = words_for(refused.why, asked);
  const bool lacks_copy = refused.why == cause::not_kept || refused.why == cause::too_large;
  const auto paths = report(result, lacks_copy ? "not_kept" : "conflicts", refused.paths, place);
  result.error = failure{error_class::conflict, fmt::format("Nothing was changed, since {}: {}. {}",
                                                            obstacle, paths, remedy)};
  return result;
}

tool_result outcome_result(const changes::undo_outcome& done, const changes::undo_request& asked,
                           const workspace& place) {
  tool_result result{.structured = {{"undone", done.undone}}};
  const bool is_dry_run = asked.is_dry_run;
  const auto what =
      (asked.paths.empty() ? "" : "part of ") + some_of(done.undone, done.undone.size());
  if (done.rows.empty()) {
    result.text = "There is nothing to undo: what " + what +
                  " did is gone, or has been moved or rebuilt since.";
  } else if (is_dry_run) {
    result.text = "Dry run. An undo of " + what + " would do this:";
    for (std::size_t index = 0; index < std::min(done.rows.size(), max_listed); ++index) {
      result.structured["paths"].push_back(row_fields(done.rows[index], place));
      result.text += '\n' + row_line(done.rows[index], place);
    }
  } else {
    result.text = "Undid " + what + '.';
  }
  if (is_dry_run) result.structured["dry_run"] = true;
  const auto stored = done.id.empty() ? std::nullopt : change_of(done.id, {}, place);
  if (!done.rows.empty()) add_changes(result, done.id, stored ? stored->told : done.told, place);
  if (!done.merged.empty())
    result.add_note("later edits are kept in " + report(result, "merged", done.merged, place));
  if (!done.rebuilt.empty())
    result.add_note("left as a later build made them: " +
                    report(result, "rebuilt", done.rebuilt, place));
  if (!done.left_out.empty())
    result.add_note("left out, with no copy: " + report(result, "not_kept", done.left_out, place));
  return result;
}

}  // namespace

tool_result undo_changes(const arguments& given, files::allowance& left, const workspace& place) {
  const auto asked = request_from(given, place);
  const auto kept = changes::whole_store(place.changes.value());
  sandbox_guard guard{place, kept.files};
  try {
    return outcome_result(changes::undo(kept, asked, guard, left.stop()), asked, place);
  } catch (const changes::undo_refused& refused) {
    return refusal_result(refused, asked, place);
  } catch (const changes::undo_half_done& failed) {
    throw failure{error_class::io_failed,
                  fmt::format("The undo failed ({}), and not all of it could be taken back. Once "
                              "the cause is gone, undo {}.",
                              printable(failed.what()), failed.id)};
  } catch (const std::runtime_error& error) {
    throw failure{error_class::io_failed, "Nothing was changed: " + printable(error.what()) + '.'};
  }
}

tool fs_undo(const workspace& place) {
  auto fields = with_changes(schema::fields({{"dry_run", "boolean"}}));
  fields["paths"] = rows_schema();
  for (const char* name : {"undone", "merged", "rebuilt", "conflicts", "not_kept"})
    fields[name] = schema::list_of({{"type", "string"}});
  return {
      .name = "fs_undo",
      .title = "Undo a change",
      .description =
          "Put back what a command or file tool changed, even rm -rf or git reset. Later edits "
          "are kept: if they do not merge, nothing is changed. An undo can itself be undone.",
      .hints = {.destructive = true},
      .parameters = {change_id_parameter(true),
                     {.name = "paths",
                      .kind = value_kind::text_list,
                      .description = "Only these files or folders.",
                      .max_items = max_paths},
                     {"since", value_kind::flag, "Also undo all later changes."},
                     {"partial", value_kind::flag,
                      "Leave out what has no kept copy, and stop at a save that was written over."},
                     {"dry_run", value_kind::flag, "Only show what it would do."}},
      .result_fields = fields,
      .plan = [plan = plan_file_work(place, undo_changes)](const arguments& given) {
        auto planned = plan(given);
        planned.time_limit = time_limit;
        return planned;
      }};
}

}  // namespace bulkhead
