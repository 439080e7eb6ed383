// Any pattern, against any line.
#include <string>

#include "base/failure.hpp"
#include "tests/fuzz/input.hpp"
#include "tools/files/search/line_pattern.hpp"
#include "tools/files/search/span_search.hpp"

using namespace bulkhead;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  const std::string written{input.take_line()};
  const std::string line{input.take_line()};
  if (written.size() > files::max_pattern_bytes || line.empty() || line.ends_with('\r')) return 0;
  try {
    const files::line_pattern pattern{written, {}, "pattern"};
    const auto found = pattern.find(line, {0, line.size()});
    assert(!found || (found->begin <= found->end && found->end <= line.size()));
    assert(found || !files::line_pattern::scan(pattern, line).next(0));
    const auto spanning = files::span_pattern{written, {}}.finder_in(line)(0);
    assert(!spanning || (spanning->begin <= spanning->end && spanning->end <= line.size()));
    assert(spanning.has_value() == found.has_value());
    assert(pattern.longest_match() * 4 < pattern.bytes_at_once());
  } catch (const failure& refused) {
    assert(refused.kind == error_class::invalid_argument);
  }
  return 0;
}
