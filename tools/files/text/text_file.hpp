#pragma once

#include "base/secret_mask.hpp"
#include "tools/files/disk/roots.hpp"
#include "tools/files/text/decoder.hpp"
#include "tools/files/walk/budget.hpp"

namespace bulkhead::files {

struct line_range {
  std::int64_t first = 1;   // Negative counts from the end.
  std::uint64_t count = 0;  // 0 for all.
};

struct text_page {
  std::string text;
  std::uint64_t first_line = 0;  // 0 if unknown, as it is when counted from the end.
  std::uint64_t lines = 0;       // Of the file. A secret of several lines is shown in one.
  bool has_invalid_bytes = false;
  bool hides_secrets = false;
  std::optional<files::cut> cut;
  std::vector<std::size_t> hidden_line_ends;  // Where in `text` a secret had each, in order.
};

/// Reads a file of any size, with lines of any length, a page at a time.
class text_file {
 public:
  static constexpr std::size_t cursor_numbers = 9;

  /// An empty `encoding` means that of the byte order mark, or else UTF-8 unless the file is
  /// binary.
  text_file(const os::rooted_path& place, const std::string& encoding);
  explicit text_file(os::cached_file cached);

  const std::string& shown_path() const { return shown_path_; }
  const os::regular_file& file() const { return file_; }
  bool is_binary() const { return is_binary_; }
  /// Empty for UTF-8.
  const std::string& encoding() const { return decoder_.name(); }
  bool has_byte_order_mark() const { return decoder_.mark_bytes() > 0; }
  /// The MIME type, if it is an image that clients can show.
  std::optional<std::string> image_type() const;

  /// A page ends with a line unless the line alone is too long. Throws a `failure` if the file is
  /// binary, or is no longer the one that gave `from`.
  text_page read(const line_range& lines, const std::optional<cursor>& from, std::size_t max_bytes,
                 const allowance& left, const os::secret_mask& secrets) const;

 private:
  struct position {
    std::uint64_t offset = 0;
    std::uint64_t line = 0;
    // Line ends still to pass, in either direction, before the text.
    std::uint64_t lines_ahead = 0;
    std::uint64_t lines_back = 0;
    std::uint64_t lines_wanted = 0;  // What is left of `limit`.
    std::uint64_t limit = 0;
  };

  position start_of(const line_range& lines) const;
  position resume(const cursor& from, const line_range& lines) const;
  cursor cursor_at(const position& place) const;
  void seek_ahead(position& place) const;
  void seek_back(position& place) const;
  /// Moves `place` to where the page ends.
  text_page read_page(position& place, const line_range& lines, std::size_t max_bytes) const;
  /// The page is the bytes from `begin` to `end`. A secret may reach beyond it on either side.
  void hide_secrets(text_page& page, std::uint64_t begin, std::uint64_t end, bool is_continued,
                    const os::secret_mask& secrets) const;
  /// Where the line that begins at `from` ends, with its line feed. `npos` if not in `bytes`.
  std::size_t line_end(std::string_view bytes, std::size_t from) const;
  /// The end of the last line that is whole in `bytes`, or 0.
  std::size_t last_line_end(std::string_view bytes) const;
  std::string bytes_at(std::uint64_t offset, std::size_t size) const;

  std::string shown_path_;
  os::regular_file file_;
  std::string start_;
  bool is_binary_;
  decoder decoder_;
};

}  // namespace bulkhead::files
