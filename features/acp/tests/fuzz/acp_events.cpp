// The other side of the relay reads each line as we did.
#include "features/acp/codec.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto decoded = acp::decode(mcp::frame_of(std::string{fuzz_input{data, size}.rest()}));
  const auto* refused = std::get_if<acp::refusal>(&decoded);
  const auto& sent = refused != nullptr ? refused->error : std::get<acp::event>(decoded);
  const auto line = acp::encode(sent);
  assert(line.find('\n') == std::string::npos);
  const auto read = std::get<acp::event>(acp::decode(mcp::frame_of(line)));
  assert(read.shape == sent.shape && read.id == sent.id && read.method == sent.method);
  assert(acp::kind_of(read) == acp::kind_of(sent) &&
         (refused != nullptr || read.payload == sent.payload));
  return 0;
}
