#include "app/local_client.hpp"

#include <boost/algorithm/string/join.hpp>

#include "app/options.hpp"
#include "app/terminal.hpp"
#include "base/utf8.hpp"

namespace bulkhead::cli {

call_reply call_tool(workspace_server& server, const std::string& tool, const json& arguments,
                     bool is_outside) {
  const json request{{"jsonrpc", "2.0"},
                     {"id", local_request_id},
                     {"method", "tools/call"},
                     {"params", {{"name", tool}, {"arguments", arguments}}}};
  mcp::frame message;
  try {
    message.text = request.dump();
  } catch (const json::type_error&) {
    throw usage_error{"arguments must be UTF-8"};
  }
  const auto reply = std::make_shared<json>();
  server.client.receive(message, {.finish = [reply, &server](const auto& line) {
                          *reply = json::parse(line.value());
                          server.loop.stop();
                        }});
  server.loop.run();
  if (reply->is_null()) throw std::runtime_error{"the runtime failed; see the event log"};
  if (reply->contains("error") && is_outside)
    return {reply->at("error").value("message", ""), {{"error", reply->at("error")}}, true};
  if (reply->contains("error")) throw usage_error{reply->at("error").value("message", "")};
  return reply_from(std::move(reply->at("result")));
}

call_reply reply_from(json result) {
  std::vector<std::string> parts;
  for (const auto& block : result["content"]) {
    if (const auto& text = member(block, "text"); text.is_string()) {
      parts.push_back(text);
    } else if (member(block, "type") != "image" || parts.empty()) {
      parts.push_back(abbreviated(to_line(block), 200));
    }
  }
  auto structured =
      result.value("structuredContent", member(member(result, "_meta"), "bulkhead/result"));
  if (structured.is_null()) structured = result;  // An outside server's may have only content.
  return {parts.empty() ? to_line(structured) : boost::join(parts, "\n"), std::move(structured),
          result["isError"] == true};
}

int print_reply(const call_reply& reply, bool as_json) {
  if (as_json) {
    print(to_line(reply.structured) + '\n');
  } else if (reply.is_error) {
    print_error(reply.text + '\n');
  } else {
    print(reply.text.ends_with('\n') ? reply.text : reply.text + '\n');
  }
  return reply.is_error ? exit_failed : exit_done;
}

}  // namespace bulkhead::cli
