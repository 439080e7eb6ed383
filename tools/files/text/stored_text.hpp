#pragma once

/// Between the UTF-8 that a client speaks and the bytes of a file that is being changed. Nothing is
/// lost or mixed on the way: what cannot be done exactly throws a `failure`.

#include <string>
#include <string_view>
#include <vector>

#include "tools/files/disk/roots.hpp"
#include "tools/files/text/edit.hpp"
#include "tools/files/text/encoding.hpp"

namespace bulkhead::files {

/// A file that is about to be changed, and the encoding of the change.
class stored_text {
 public:
  /// `encoding` is the one asked for, or empty. No more than `max_bytes` of the file are examined.
  /// A file that does not exist counts as empty.
  stored_text(const os::rooted_path& place, const std::string& encoding, std::size_t max_bytes);

  const text_encoding& encoding() const { return encoding_; }
  bool is_binary() const;
  /// All of the file. Throws if that is more than `max_bytes`.
  std::string bytes() const;

  /// The text of those bytes, byte order mark included. UTF-8 is taken as it is, valid or not.
  std::string text_of(const std::string& bytes) const;
  /// The reverse.
  std::string bytes_of(std::string text) const;

  /// Throws unless `text` can go in beside what the file holds.
  void require_fit(std::string_view text) const;
  /// Throws if replacing all of the file's `text` but what is `kept` could split a character.
  void require_whole_characters(std::string_view text, const std::vector<kept_run>& kept) const;
  /// The bytes to add to the file.
  std::string appendix(std::string text) const;
  /// The bytes to replace the file with. It keeps its byte order mark unless its encoding changes.
  std::string replacement(std::string text) const;

 private:
  bool holds_utf8() const;
  std::string sample() const;
  void require_named_encoding(std::string_view text) const;
  [[noreturn]] void refuse(std::string_view cause) const;

  const os::rooted_path& place_;  // Not kept open, which would stand in the way of a lease.
  std::size_t max_bytes_;
  std::string start_;
  bool is_named_;
  text_encoding encoding_;
};

bool is_ascii(std::string_view text);

}  // namespace bulkhead::files
