#pragma once

/// The edits of one file.

#include "tools/files/file_writing.hpp"
#include "tools/files/text/edit.hpp"

namespace bulkhead {

struct file_edits {
  std::string path;
  std::vector<files::edit> edits;
  std::optional<std::string> version;  // That it must be at.
};

struct edit_options {
  std::string encoding;
  std::size_t diff_bytes = 0;
  bool is_dry_run = false;
  changes::recorder* recorder = nullptr;
};

struct edited_file {
  tool_result result;
  std::string old_bytes;
  std::string new_bytes;
  std::string old_text;  // These two are empty unless the file's syntax is checked.
  std::string new_text;

  std::string path() const { return result.structured["path"]; }
  /// Fails if the file has been changed since.
  void take_back(changes::recorder* recorder, const files::allowance& left,
                 const workspace& place) const;
};

edited_file edit_file(const file_edits& asked, const edit_options& options,
                      const files::allowance& left, const workspace& place);

}  // namespace bulkhead
