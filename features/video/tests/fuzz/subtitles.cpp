// Any text is refused by its line or gives ordered segments, whatever its line ends and mark.
#include "features/video/subtitles.hpp"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/failure.hpp"
#include "base/output_view.hpp"
#include "base/utf8.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto text = view_start(fuzz_input{data, size}.rest(), {view_style::raw, SIZE_MAX}).text;
  std::vector<video::segment> segments;
  try {
    segments = video::parse_subtitles(text);
  } catch (const failure& refused) {
    assert(refused.message.starts_with("Line "));
    return 0;
  }
  assert(std::is_sorted(segments.begin(), segments.end(),
                        [](const auto& a, const auto& b) { return a.start < b.start; }));
  for (const auto& [start, end, words] : segments) {
    assert(!words.empty() && is_utf8(words) && words.find('\r') == std::string::npos);
    assert(!end || (start && start <= end));
  }
  if (text.find('\r') != std::string::npos) return 0;
  assert(video::parse_subtitles(std::string{byte_order_mark} +
                                boost::replace_all_copy(text, "\n", "\r\n")) == segments);
  return 0;
}
