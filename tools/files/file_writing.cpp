#include "tools/files/file_writing.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"
#include "sandbox/disk_gauge.hpp"
#include "tools/files/text/decoder.hpp"
#include "tools/files/text/redacted_text.hpp"

namespace bulkhead {
namespace {

bool has_marker(std::string_view text, const os::secret_mask& secrets) {
  return !secrets.empty() && text.find(os::secret_mask::mark) != std::string_view::npos;
}

files::redacted_text::restored with_secrets(std::string text, const files::stored_text& stored,
                                            const os::secret_mask& secrets) {
  if (!has_marker(text, secrets)) return {std::move(text)};
  // The write may be one that changes the encoding, so the one named need not be that of the file.
  const auto bytes = stored.bytes();
  for (const auto& encoding : {std::string{}, stored.encoding().name()}) {
    const files::decoder reader{encoding, bytes};
    const auto body = std::string_view{bytes}.substr(reader.mark_bytes());
    const files::redacted_text old{reader.decode(body, std::string::npos, false).text, secrets};
    if (old.hides_secrets()) return old.restore(std::move(text));
  }
  return {.text = std::move(text), .has_bare_marker = true};
}

}  // namespace

void require_room(const workspace& place, std::uint64_t bytes) {
  const auto disk = place.sandbox ? os::disk_gauge::of_share(place.sandbox->cell) : std::nullopt;
  if (!disk || disk->has_room_for(bytes)) return;
  throw failure{error_class::quota_exceeded,
                fmt::format("Nothing was written: this tenant's files would take more than "
                            "limits.max_disk_bytes, which is {}. Delete some first, and any "
                            "folders that are over 256 deep.",
                            disk->max_bytes())};
}

os::file_update begin_update(const os::rooted_path& file, os::parents missing,
                             const files::allowance& left, const workspace& place) {
  return {file, missing, left.patience(), place.settings.state_dir};
}

tool_result write_text(const os::rooted_path& file, const os::file_update& update,
                       text_to_write order, const workspace& place) {
  const auto limit = place.settings.files.max_edit_bytes;
  const files::stored_text stored{file, order.encoding, limit};
  const auto& before = update.before();
  const bool has_bare_marker = has_marker(order.text, place.secrets);
  auto whole = before && !order.appends
                   ? with_secrets(std::move(order.text), stored, place.secrets)
                   : files::redacted_text::restored{std::move(order.text), has_bare_marker};
  const auto report = [&](const struct stat& now, std::string_view verb) {
    auto result = written_result(file, now, stored.encoding(), verb);
    if (whole.has_bare_marker) note_bare_marker(result);
    return result;
  };
  if (!before) return report(update.replace(stored.replacement(std::move(whole.text))), "Created");
  if (order.appends)
    return report(update.append(stored.appendix(std::move(whole.text))), "Appended to");

  const auto bytes = stored.replacement(std::move(whole.text));
  const bool revises = order.is_revision && std::cmp_less_equal(before->st_size, limit);
  return report(revises ? update.revise(stored.bytes(), bytes) : update.replace(bytes),
                "Overwrote");
}

tool_result written_result(const os::rooted_path& file, const struct stat& now,
                           const files::text_encoding& encoding, std::string_view verb) {
  const auto version = os::version_of(now);
  tool_result result{fmt::format("{} {}: {} bytes, version {}", verb, printable(file.shown()),
                                 now.st_size, version),
                     {{"path", file.shown()}, {"size", now.st_size}, {"version", version}}};
  if (!encoding.is_utf8()) {
    result.structured["encoding"] = encoding.name();
    result.text += ", in " + encoding.name();
  }
  if (now.st_nlink > 1) {
    result.structured["hard_links"] = now.st_nlink;
    result.text += fmt::format(", one file under {} hard links", now.st_nlink);
  }
  return result;
}

json written_schema_fields() {
  return schema::fields({{"path", "string"},
                         {"size", "integer"},
                         {"version", "string"},
                         {"encoding", "string"},
                         {"hard_links", "integer"}});
}

void note_bare_marker(tool_result& result) {
  result.add_note(fmt::format("a new {} is just that text: no secret is copied to a new place",
                              os::secret_mask::mark));
}

}  // namespace bulkhead
