#pragma once

#include <optional>
#include <string>

#include "base/output_view.hpp"
#include "tools/files/text/encoding.hpp"

namespace bulkhead::files {

/// Turns a file's bytes into UTF-8. NUL and what is not valid become U+FFFD.
class decoder {
 public:
  /// The arguments are those of `text_encoding`.
  decoder(const std::string& encoding, std::string_view start);

  /// Empty for UTF-8.
  const std::string& name() const { return name_; }
  /// The length of the byte order mark, which is not part of the text.
  std::size_t mark_bytes() const { return mark_bytes_; }
  /// A line feed in this encoding. It counts only at a multiple of its length.
  const std::string& line_feed() const { return line_feed_; }
  /// Enough bytes of the file for this many of text.
  std::size_t bytes_for(std::size_t text_bytes) const {
    return text_bytes * (to_utf8_ ? 4 : 1) + 16;
  }

  /// As `view_start` does, in the raw style.
  text_view decode(std::string_view bytes, std::size_t max_bytes, bool more_follows) const;

 private:
  std::string name_;
  std::optional<converter> to_utf8_;
  std::string line_feed_ = "\n";
  std::size_t mark_bytes_ = 0;
};

}  // namespace bulkhead::files
