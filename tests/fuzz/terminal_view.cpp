// Any output becomes UTF-8 within its budget, and pages always advance.
#include <algorithm>
#include <limits>

#include "base/output_view.hpp"
#include "base/utf8.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

void check_text(std::string_view text, view_style style, std::size_t max_bytes) {
  assert(is_utf8(text) && text.size() <= max_bytes);
  assert(text.find('\0') == std::string_view::npos);
  assert(style == view_style::raw || text.find_first_of("\x1b\r\b\a") == std::string_view::npos);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  const auto style = input.take_number() % 2 == 0 ? view_style::terminal : view_style::raw;
  const auto budget = input.take_number() + max_character_bytes;
  const auto bytes = input.rest();

  const auto whole = view_start(bytes, {style, std::numeric_limits<std::size_t>::max()});
  assert(whole.consumed == bytes.size());
  // A search of a log finds its way back from the text to the bytes by counting lines.
  assert(std::count(bytes.begin(), bytes.end(), '\n') ==
         std::count(whole.text.begin(), whole.text.end(), '\n'));

  std::string joined;
  for (auto rest = bytes; !rest.empty();) {
    const auto page = view_start(rest, {style, budget});
    assert(page.consumed > 0);
    check_text(page.text, style, budget);
    joined += page.text;
    rest.remove_prefix(page.consumed);
  }
  assert(style == view_style::terminal || joined == whole.text);

  const auto captured = std::min(bytes.size(), budget);
  const auto ends =
      view_ends({bytes.substr(0, captured), bytes.substr(bytes.size() - captured), bytes.size()},
                style, budget);
  check_text(ends.text, style, budget);
  assert(ends.omitted_bytes <= bytes.size());
  return 0;
}
