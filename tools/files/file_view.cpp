#include "tools/files/file_view.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <climits>
#include <numeric>

#include "base/names.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

std::string_view argument_for(files::budget_kind hit) {
  constexpr std::array names{"max_results", "max_scanned", "timeout_ms", "max_bytes"};
  return names.at(static_cast<std::size_t>(hit));
}

/// Nobody expects it to be searched, and nearly every walk meets it.
bool is_only_git(const files::skip_tally& skipped) {
  return std::accumulate(skipped.counts.begin(), skipped.counts.end(), std::size_t{0}) == 1 &&
         skipped.folders.size() == 1 && ('/' + skipped.folders.front()).ends_with("/.git");
}

std::string target_of(const os::rooted_path& link) {
  std::string target(PATH_MAX, '\0');
  const auto size = ::readlinkat(link.root.open(link.path, O_PATH | O_NOFOLLOW).get(), "",
                                 target.data(), target.size());
  target.resize(static_cast<std::size_t>(os::checked(size, link.shown())));
  return os::shown_name(target);
}

}  // namespace

std::optional<files::cursor> paging::resumed_from(const arguments& given,
                                                  std::size_t numbers) const {
  const auto text = given.text("cursor").value_or("");
  if (text.empty()) return std::nullopt;
  return files::decode_cursor(text, question_, numbers);
}

void paging::report(tool_result& result, const std::optional<files::cut>& cut,
                    cut_wording wording) const {
  report_fields(result.structured, cut);
  if (!cut) return;
  result.add_note(fmt::format(
      "partial: stopped at {}. {}{}To go on, repeat the call with cursor \"{}\"",
      wording.stopped_by.empty() ? argument_for(cut->hit) : wording.stopped_by, wording.other_way,
      wording.other_way.empty() ? "" : " ", result.structured["next_cursor"].get<std::string>()));
}

void paging::report_fields(json& fields, const std::optional<files::cut>& cut) const {
  fields["truncated"] = cut.has_value();
  if (!cut) return;
  fields["budget_hit"] = name_of(cut->hit);
  fields["next_cursor"] = encode(cut->next, question_);
}

json paging::schema_with(json fields) {
  fields.update(schema::fields(
      {{"truncated", "boolean"}, {"budget_hit", "string"}, {"next_cursor", "string"}}));
  return fields;
}

void report_skipped(tool_result& result, const files::skip_tally& skipped, const os::root& root) {
  if (is_only_git(skipped)) return;
  std::vector<std::string> counts;
  for (std::size_t reason = 0; reason < skipped.counts.size(); ++reason) {
    const auto count = skipped.counts.at(reason);
    if (count == 0) continue;
    result.structured["skipped"][files::skip_reason_names.at(reason)] = count;
    counts.push_back(fmt::format("{} {}", count, files::skip_reason_names.at(reason)));
  }
  if (counts.empty()) return;
  auto note = fmt::format("skipped: {}", fmt::join(counts, ", "));
  for (const auto& folder : skipped.folders) {
    const auto shown = abbreviated(root.shown(folder), 200);
    note += (&folder == &skipped.folders.front() ? "; among them " : " ") + printable(shown) + '/';
    result.structured["skipped"]["folders"].push_back(shown);
  }
  result.add_note(note);
}

json skipped_schema() {
  json fields{{"folders", schema::list_of({{"type", "string"}})}};
  for (const auto* reason : files::skip_reason_names) fields[reason]["type"] = "integer";
  return schema::object(std::move(fields));
}

tool_result entry_result(const os::rooted_path& entry) {
  const auto status = entry.status();
  const auto type = os::type_of(status.st_mode);
  const auto mode = fmt::format("{:04o}", status.st_mode & ALLPERMS);
  const auto modified = iso8601(
      timestamp{milliseconds{status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1'000'000}});
  tool_result result{fmt::format("{}: {}", printable(entry.shown()), name_of(type)),
                     {{"path", entry.shown()},
                      {"type", name_of(type)},
                      {"size", status.st_size},
                      {"mode", mode},
                      {"modified_at", modified}}};
  if (type == os::entry_type::symlink) {
    const auto target = target_of(entry);
    result.structured["target"] = target;
    result.text += " to " + printable(target);
  }
  result.text += fmt::format(", {} bytes, mode {}, modified {}", status.st_size, mode, modified);
  if (type == os::entry_type::file) {
    result.structured["version"] = os::version_of(status);
    result.text += ", version " + os::version_of(status);
  }
  return result;
}

json entry_schema_fields() {
  return schema::fields({{"path", "string"},
                         {"type", "string"},
                         {"size", "integer"},
                         {"mode", "string"},
                         {"modified_at", "string"},
                         {"version", "string"},
                         {"target", "string"}});
}

std::string report_decoding(json& fields, const files::text_file& file,
                            const files::text_page& page) {
  std::string notes;
  if (!file.encoding().empty()) {
    fields["encoding"] = file.encoding();
    notes += "; in " + file.encoding();
  }
  if (file.has_byte_order_mark()) {
    fields["bom"] = true;
    notes += "; starts with a BOM";
  }
  if (page.has_invalid_bytes) {
    fields["invalid_bytes"] = true;
    notes += "; U+FFFD stands for bytes that are not valid text: try fs_read's `encoding`";
  }
  if (page.hides_secrets) {
    fields["redacted"] = true;
    notes += fmt::format("; {} stands for a secret, which a write or an edit keeps",
                         os::secret_mask::mark);
  }
  return notes;
}

}  // namespace bulkhead
