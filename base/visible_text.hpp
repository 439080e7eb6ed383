#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::os {

/// Output without its control sequences and what a backspace took back, as a view shows it.
class visible_text {
 public:
  /// False if `bytes` are all visible. That is the usual case, and quick to tell.
  static bool differs_from(std::string_view bytes);

  /// If `more_follows`, a sequence that is cut off hides all the rest.
  explicit visible_text(std::string_view bytes, bool more_follows = false);

  const std::string& text() const { return text_; }
  /// Where in the bytes a byte of the text came from.
  std::size_t origin_of(std::size_t offset) const;

 private:
  struct run {
    std::size_t offset;
    std::size_t origin;
  };

  void take_back();

  std::string text_;
  std::vector<run> runs_;  // In order.
};

}  // namespace bulkhead::os
