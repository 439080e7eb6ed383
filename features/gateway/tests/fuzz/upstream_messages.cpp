// From an upstream's bytes, as lines or as events, to what a client is sent.
#include "features/gateway/catalog/output_limit.hpp"
#include "features/gateway/upstream/event_stream.hpp"
#include "messages/mcp_call.hpp"
#include "tests/fuzz/input.hpp"

using namespace bulkhead;

namespace {

constexpr std::size_t max_output_bytes = 1024;

std::vector<std::string> events_in(std::string_view bytes, std::size_t step) {
  event_stream_reader reader;
  std::vector<std::string> events;
  for (std::size_t at = 0; at < bytes.size(); at += step) {
    for (auto chunk = bytes.substr(at, step); const auto event = reader.take(chunk);)
      events.push_back(event->text);
  }
  return events;
}

void pass_on(std::string text, std::size_t choice) {
  auto message = mcp::decode_from_server(mcp::frame_of(std::move(text)));
  auto* answer = std::get_if<mcp::reply>(&message);
  if (answer == nullptr || answer->kind == mcp::reply::fault) return;
  static const redactor secrets{{"SECRET", "code", "message"}};
  const bool is_tool = choice % 2 == 0;
  const listed_item item{.kind = is_tool ? &mcp::tool_kind : &mcp::template_kind};
  auto result = relayable(std::move(*answer), item, secrets, max_output_bytes);
  assert(to_line(result.relayed).size() <= max_output_bytes + 20);
  const auto reply = mcp::encode_reply(
      1, choice % 4 < 2 ? mcp::era::handshake : mcp::era::stateless,
      is_tool ? mcp::reply_form::relayed_tool : mcp::reply_form::resource, std::move(result));
  assert(json::accept(reply) && reply.find('\n') == std::string::npos);
  const auto leaves = json::parse(reply).flatten();
  for (const auto& leaf : leaves.items()) {
    const bool is_protocol = leaf.key().find("/type") != std::string::npos ||
                             leaf.key().find("/role") != std::string::npos;
    assert(is_protocol || leaf.value().dump().find("SECRET") == std::string::npos);
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz_input input{data, size};
  const auto choice = input.take_number();
  const auto events = events_in(input.rest(), size + 1);
  assert(events == events_in(input.rest(), size % 7 + 1));
  for (const auto& each : events) pass_on(each, choice);
  const std::string rest{input.rest()};
  pass_on(rest, choice);
  pass_on(R"({"jsonrpc":"2.0","id":1,"result":{)" + rest + "}}", choice);
  pass_on(R"({"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"",)" + rest + "}}", choice);
  return 0;
}
