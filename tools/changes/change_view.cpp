#include "tools/changes/change_view.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_name_bytes = 200;
constexpr std::size_t max_named_in_text = 8;

const char* name_of(changes::change_kind kind) {
  return changes::kind_names.at(static_cast<std::size_t>(kind));
}

std::string in_text(const std::string& shown) {
  return printable(abbreviated(shown, max_name_bytes));
}

}  // namespace

std::string shown_path(std::string_view path, const workspace& place) {
  const auto& root = place.settings.roots.front().native();
  if (!os::is_within(path, root)) return os::shown_name(path);
  const auto inner = os::below(path, root);
  return os::shown_name(inner.empty() ? "." : os::is_within(inner, "~") ? "./" + inner : inner);
}

std::vector<std::string> shown_paths(const std::vector<std::string>& paths,
                                     const workspace& place) {
  std::vector<std::string> shown;
  shown.reserve(paths.size());
  for (const auto& each : paths) shown.push_back(shown_path(each, place));
  return shown;
}

std::string path_asked_for(const std::string& written, const workspace& place) {
  auto path = os::normal_path(place.settings.roots.front().native(), os::path_meant(written));
  for (const auto& [link, target] : place.settings.sandbox.aliases) {
    if (os::is_within(path, link)) return changes::moved_with(path, link, target);
  }
  return path;
}

json row_fields(const changes::row& shown, const workspace& place) {
  json fields{{"path", shown_path(shown.path, place)}, {"kind", name_of(shown.kind)}};
  if (shown.is_folder) fields["folder"] = true;
  if (shown.files > 0) fields["files"] = shown.files;
  if (!shown.from.empty()) fields["moved_from"] = shown_path(shown.from, place);
  if (!shown.to.empty()) fields["moved_to"] = shown_path(shown.to, place);
  return fields;
}

std::string row_name(const changes::row& shown, const workspace& place) {
  auto name = in_text(shown_path(shown.path, place)) + (shown.is_folder ? "/" : "");
  if (shown.files == 0) return name;
  return fmt::format("{} ({} file{})", name, shown.files, shown.files == 1 ? "" : "s");
}

std::string row_line(const changes::row& shown, const workspace& place) {
  auto line = fmt::format("{:<9} {}", name_of(shown.kind), row_name(shown, place));
  if (!shown.from.empty()) line += ", moved from " + in_text(shown_path(shown.from, place));
  if (!shown.to.empty()) line += ", moved to " + in_text(shown_path(shown.to, place));
  return line;
}

json rows_schema() {
  return schema::list_of(schema::object(schema::fields({{"path", "string"},
                                                        {"kind", "string"},
                                                        {"folder", "boolean"},
                                                        {"files", "integer"},
                                                        {"moved_from", "string"},
                                                        {"moved_to", "string"}})));
}

json change_fields(const std::string& id, const changes::summary& told, const workspace& place) {
  json fields{{"paths", json::array()}, {"undoable", told.is_undoable()}};
  if (!id.empty()) fields["change_id"] = id;
  for (std::size_t kind = 0; kind < told.counts.size(); ++kind)
    fields[changes::kind_names.at(kind)] = told.counts.at(kind);
  for (const auto& each : told.first_rows) fields["paths"].push_back(row_fields(each, place));
  if (!told.is_undoable()) fields["not_kept"] = shown_paths(told.not_kept.first, place);
  return fields;
}

std::string some_of(const std::vector<std::string>& first, std::uint64_t count) {
  std::string text;
  const auto named = std::min(first.size(), max_named_in_text);
  for (std::size_t index = 0; index < named; ++index)
    text += (index == 0 ? "" : ", ") + in_text(first[index]);
  return count > named ? fmt::format("{} and {} more", text, count - named) : text;
}

std::string change_text(const changes::summary& told, const workspace& place) {
  std::vector<std::string> parts;
  for (std::size_t kind = 0; kind < told.counts.size(); ++kind) {
    if (const auto count = told.counts.at(kind); count > 0)
      parts.push_back(fmt::format("{} {}", count, changes::kind_names.at(kind)));
  }
  std::vector<std::string> names;
  names.reserve(told.first_rows.size());
  for (const auto& each : told.first_rows) names.push_back(row_name(each, place));
  auto text = parts.empty() ? std::string{"not recorded"}
                            : fmt::format("{}{}: {}", told.has_gaps ? "at least " : "",
                                          fmt::join(parts, ", "), some_of(names, told.rows));
  if (told.is_undoable()) return text;
  return fmt::format("{}; cannot be undone whole, since this was not kept: {}", text,
                     some_of(shown_paths(told.not_kept.first, place), told.not_kept.count));
}

json change_schema_fields() {
  auto fields = schema::fields({{"change_id", "string"},
                                {"created", "integer"},
                                {"modified", "integer"},
                                {"deleted", "integer"},
                                {"undoable", "boolean"}});
  fields["paths"] = rows_schema();
  fields["not_kept"] = schema::list_of({{"type", "string"}});
  return fields;
}

json with_changes(json fields) {
  fields["changes"] = schema::object(change_schema_fields());
  return fields;
}

void add_changes(tool_result& result, const std::string& id, const changes::summary& told,
                 const workspace& place) {
  result.structured["changes"] = change_fields(id, told, place);
  if (!result.text.empty() && !result.text.ends_with('\n')) result.text += '\n';
  result.text +=
      fmt::format("[changes{}{}: {}]", id.empty() ? "" : " ", id, change_text(told, place));
}

std::optional<os::attached_report> filed_report(const changes::store& kept,
                                                const std::string& id) try {
  const auto bytes = os::read_if_exists(kept.path(id, changes::command_file)).value_or("");
  std::string_view rest = bytes;
  const auto fields = os::record::take(rest);
  return fields ? std::optional{os::read_attached_report(*fields)} : std::nullopt;
} catch (const os::record::malformed&) {
  return std::nullopt;  // It is not synced, so a power cut can damage it.
}

failure no_such_change(const std::string& id) {
  return {error_class::not_found,
          fmt::format("This workspace has no change {}. It may have been removed for its age or to "
                      "make room; fs_changes lists those that are kept.",
                      in_quotes(id))};
}

parameter change_id_parameter(bool required) {
  return {.name = "change_id", .kind = value_kind::text, .required = required, .max_bytes = 64};
}

}  // namespace bulkhead
