// From bytes on stdin to a request or a refusal.
#include <vector>

#include "messages/line_framer.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

std::vector<mcp::frame> frames_of(std::string_view bytes, std::size_t limit, std::size_t step) {
  line_framer framer{limit};
  std::vector<mcp::frame> frames;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    for (auto chunk = bytes.substr(at, step); !chunk.empty();) {
      if (auto frame = framer.take(chunk)) frames.push_back(std::move(*frame));
    }
  }
  if (auto frame = framer.finish()) frames.push_back(std::move(*frame));
  return frames;
}

std::string reply_to(const mcp::frame& frame) {
  auto parsed = mcp::parse(frame);
  if (const auto* error = std::get_if<mcp::rpc_error>(&parsed)) return mcp::encode_error(*error);
  const auto message = mcp::decode(std::get<json>(std::move(parsed)));
  if (const auto* error = std::get_if<mcp::rpc_error>(&message)) return mcp::encode_error(*error);
  const auto* request = std::get_if<mcp::request>(&message);
  return request != nullptr ? mcp::encode_result(request->id, request->era, request->params) : "{}";
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  const auto limit = input.take_number() * 8;
  const auto whole = frames_of(input.rest(), limit, size + 1);
  const auto chunked = frames_of(input.rest(), limit, size % 7 + 1);
  assert(whole.size() == chunked.size());
  for (std::size_t index = 0; index < whole.size(); ++index) {
    assert(whole[index].text.size() <= limit);
    const auto reply = reply_to(whole[index]);
    assert(reply == reply_to(chunked[index]));
    assert(reply.find('\n') == std::string::npos && json::accept(reply));
  }
  return 0;
}
