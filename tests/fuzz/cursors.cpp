// A cursor gives back what went into it, and no other text passes for one.
#include "base/failure.hpp"
#include "tests/fuzz/input.hpp"
#include "tools/files/walk/cursor.hpp"

using namespace bulkhead;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  files::cursor place{std::vector<std::uint64_t>(input.take_number() % 6 + 1)};
  for (auto& number : place.numbers) {
    number = input.take_number();
    number <<= input.take_number() % 57;
  }
  const auto question = input.take_line();
  place.path = input.rest();

  const auto text = files::encode(place, question);
  const auto decoded = files::decode_cursor(text, question, place.numbers.size());
  assert(decoded.numbers == place.numbers && decoded.path == place.path);

  const auto spliced = text.substr(0, size % text.size()) + place.path;
  for (const auto& forged : {place.path, spliced}) {
    try {
      const auto accepted = files::decode_cursor(forged, question, place.numbers.size());
      assert(files::encode(accepted, question) == forged);
    } catch (const failure& refused) {
      assert(refused.kind == error_class::invalid_argument);
    }
  }
  return 0;
}
