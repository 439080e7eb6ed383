// From a caller's bytes to a request within its limits, or an error that can be sent.
#include <fmt/format.h>

#include "features/a2a/codec.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr std::array methods{"SendMessage", "GetTask", "ListTasks", ""};
  fuzz_input input{data, size};
  // Mostly past the envelope, where there is more to find.
  const std::string_view method = methods.at(input.take_number() % methods.size());
  const auto parsed = mcp::parse(mcp::frame_of(
      method.empty() ? std::string{input.rest()}
                     : fmt::format(R"({{"jsonrpc":"2.0","id":1,"method":"{}","params":{{{}}}}})",
                                   method, input.rest())));
  const auto* envelope = std::get_if<json>(&parsed);
  if (envelope == nullptr) return 0;
  try {
    const auto asked = a2a::decode(*envelope, "1.0");
    assert(member(asked.message.fields, "parts").size() <= a2a::max_task_parts);
    assert(asked.query.changed_since.value_or("Z").ends_with('Z'));
  } catch (const a2a::error& refused) {
    assert(json::accept(a2a::encode_error(member(*envelope, "id"), refused)));
  }
  return 0;
}
