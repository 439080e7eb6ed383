#pragma once

/// What the tools that write text have in common.

#include "tools/files/file_request.hpp"
#include "tools/files/text/stored_text.hpp"

namespace bulkhead {

/// Throws a `failure` unless a tenant's share of the disk has room for that much more. It may
/// block.
void require_room(const workspace& place, std::uint64_t bytes);

/// Waits for the turn to change a file.
os::file_update begin_update(const os::rooted_path& file, os::parents missing,
                             const files::allowance& left, const workspace& place);

struct text_to_write {
  std::string text;
  std::string encoding;  // Empty for the file's own.
  bool appends = false;
  bool is_revision = false;  // The client has said which version it made the text from.
};

/// Text that was read from the file and comes back unchanged leaves the same bytes: what a read
/// converts, leaves out or hides is put back.
tool_result write_text(const os::rooted_path& file, const os::file_update& update,
                       text_to_write order, const workspace& place);

tool_result written_result(const os::rooted_path& file, const struct stat& now,
                           const files::text_encoding& encoding, std::string_view verb);
json written_schema_fields();
/// For `redacted_text::restored::has_bare_marker`.
void note_bare_marker(tool_result& result);

}  // namespace bulkhead
