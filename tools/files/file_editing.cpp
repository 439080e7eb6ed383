#include "tools/files/file_editing.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"
#include "tools/files/disk/recording.hpp"
#include "tools/files/syntax/syntax.hpp"
#include "tools/files/text/diff.hpp"
#include "tools/files/text/redacted_text.hpp"

namespace bulkhead {
namespace {

std::string bytes_to_edit(const os::rooted_path& file, const files::stored_text& stored) {
  if (!stored.is_binary()) return stored.bytes();
  throw failure{error_class::invalid_argument,
                in_quotes(file.shown()) +
                    " is a binary file. If it is text, as in utf-16le, give its `encoding`."};
}

/// Adds to a miss what the text that was searched cannot tell.
files::edited_text edited(const files::redacted_text& before, const std::vector<files::edit>& edits,
                          const files::allowance& left, const workspace& place) try {
  return files::apply_edits(before.text(), edits, place.settings.files.max_edit_bytes,
                            left.patience());
} catch (const failure& failed) {
  auto message = place.secrets.apply(failed.message);
  const auto is_past_ascii = [](const files::edit& each) {
    return !files::is_ascii(each.old_text);
  };
  if (failed.kind == error_class::not_found && std::ranges::any_of(edits, is_past_ascii) &&
      !is_utf8(before.text())) {
    message += "\nThe file is not UTF-8. Give its `encoding`, such as latin1 or shift_jis.";
  }
  throw failure{failed.kind, std::move(message)};
}

}  // namespace

edited_file edit_file(const file_edits& asked, const edit_options& options,
                      const files::allowance& left, const workspace& place) {
  const auto& edits = asked.edits;
  const auto file = os::recorded_by(options.recorder, place.roots.locate_writable(asked.path));
  require_room(place, 0);
  const auto update = begin_update(file, os::parents::must_exist, left, place);
  require_version(asked.version, file, update.before());
  file.status();  // Throws if there is no such file.

  const files::stored_text stored{file, options.encoding, place.settings.files.max_edit_bytes};
  edited_file done;
  done.old_bytes = bytes_to_edit(file, stored);
  std::string added;
  for (const auto& each : edits) added += each.new_text;
  stored.require_fit(added);

  // The edits apply to the text as it reads, so that neither a match nor a miss tells of a secret.
  const files::redacted_text before{stored.text_of(done.old_bytes), place.secrets, edits};
  const auto after = edited(before, edits, left, place);
  stored.require_whole_characters(before.text(), after.kept);
  auto whole = before.restore(after.bytes, after.kept);
  done.new_bytes = stored.bytes_of(std::move(whole.text));
  auto diff = files::diff_of(before.text(), after, options.diff_bytes);
  diff.text = place.secrets.apply(diff.text);
  if (syntax::is_checked(file.path, after.bytes))
    std::tie(done.old_text, done.new_text) = std::pair{std::string{before.text()}, after.bytes};

  const bool writes = !options.is_dry_run && done.new_bytes != done.old_bytes;
  auto& result = done.result;
  result =
      written_result(file, writes ? update.revise(done.old_bytes, done.new_bytes) : file.status(),
                     stored.encoding(),
                     writes               ? "Edited"
                     : options.is_dry_run ? "Dry run; did not change"
                                          : "The edits change nothing in");
  result.text += fmt::format(", {} replacement{}\n{}", after.replacements,
                             after.replacements == 1 ? "" : "s", diff.text);
  result.structured.update(
      {{"diff", diff.text}, {"replacements", after.replacements}, {"truncated", diff.truncated}});
  if (options.is_dry_run) result.structured["dry_run"] = true;
  if (diff.truncated) result.add_note("the diff is cut");
  if (whole.has_bare_marker) note_bare_marker(result);
  return done;
}

void edited_file::take_back(changes::recorder* recorder, const files::allowance& left,
                            const workspace& place) const {
  const auto file = os::recorded_by(recorder, place.roots.locate_writable(path()));
  const auto update = begin_update(file, os::parents::must_exist, left, place);
  require_version(result.structured["version"].get<std::string>(), file, update.before());
  update.revise(new_bytes, old_bytes);
}

}  // namespace bulkhead
