#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace bulkhead::files {

/// Whether a file begins with the byte order mark of UTF-16 or UTF-32. It is then text, NULs and
/// all.
bool has_wide_mark(std::string_view start);

/// The encoding of one file.
class text_encoding {
 public:
  /// `start` is the beginning of the file. If nothing is `asked` for, its byte order mark decides,
  /// and else it is UTF-8. Throws a `failure` if iconv does not know the encoding.
  text_encoding(const std::string& asked, std::string_view start);

  /// As iconv knows it, with the byte order settled so that any part can be converted.
  const std::string& name() const { return name_; }
  bool is_utf8() const { return name_ == "UTF-8"; }
  /// The byte order mark, whether or not the file has it. Empty if the encoding has none.
  std::string_view mark() const;
  /// Whether the name that was asked for stands for text with a mark, as `utf-16` does.
  bool implies_mark() const { return implies_mark_; }

 private:
  std::string name_;
  bool implies_mark_ = false;
};

/// iconv. Copies share their state.
class converter {
 public:
  struct step {
    std::string bytes;
    std::size_t consumed = 0;
    int error = 0;  // EILSEQ or EINVAL, if not all was consumed.
  };

  converter(const std::string& from, const std::string& to);

  step convert(std::string_view bytes) const;
  /// Gives what was held back, and returns to the first state.
  std::string finish() const;

 private:
  std::shared_ptr<void> handle_;
};

}  // namespace bulkhead::files
