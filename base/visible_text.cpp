#include "base/visible_text.hpp"

#include <unicode/utf8.h>

#include <algorithm>
#include <iterator>

#include "base/control_sequence.hpp"

namespace bulkhead::os {
namespace {

bool may_be_invisible(char byte) {
  return byte == '\x1b' || byte == '\a' || byte == '\b' || byte == '\x0e' || byte == '\x0f';
}

}  // namespace

bool visible_text::differs_from(std::string_view bytes) {
  // One `memchr` for each is many times faster than one loop for all.
  return std::ranges::any_of(std::string_view{"\x1b\a\b\x0e\x0f"},
                             [&](char byte) { return bytes.find(byte) != std::string_view::npos; });
}

visible_text::visible_text(std::string_view bytes, bool more_follows) {
  for (auto rest = bytes; !rest.empty();) {
    const auto sequence = first_control_sequence(rest);
    if (sequence.unfinished && more_follows) break;
    if (sequence.size > 0) {
      rest.remove_prefix(sequence.size);
    } else if (rest.front() == '\b') {
      take_back();
      rest.remove_prefix(1);
    } else {
      const std::string_view plain{rest.begin(), std::ranges::find_if(rest, may_be_invisible)};
      runs_.push_back({text_.size(), bytes.size() - rest.size()});
      text_ += plain;
      rest.remove_prefix(plain.size());
    }
  }
}

std::size_t visible_text::origin_of(std::size_t offset) const {
  const auto& holder = *std::prev(std::ranges::upper_bound(runs_, offset, {}, &run::offset));
  return holder.origin + offset - holder.offset;
}

void visible_text::take_back() {
  if (text_.empty() || text_.back() == '\n') return;
  while (text_.size() > 1 && U8_IS_TRAIL(text_.back())) text_.pop_back();
  text_.pop_back();
  while (!runs_.empty() && runs_.back().offset >= text_.size()) runs_.pop_back();
}

}  // namespace bulkhead::os
