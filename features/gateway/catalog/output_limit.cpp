#include "features/gateway/catalog/output_limit.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t room_for_notice = 400;

std::size_t size_of(const json& value) {
  return to_line(value).size() + 1;
}

/// Only a text can be given in part.
bool shorten(json& block, std::size_t room) {
  if (size_of(block) <= room) return true;
  if (!member(block, "text").is_string()) return false;
  auto& text = block["text"].get_ref<std::string&>();
  for (auto size = size_of(block); size > room && !text.empty(); size = size_of(block))
    text.resize(boundary_at_or_before(text, text.size() * room / size));
  return !text.empty();
}

json cut(json result, std::size_t bytes, std::size_t max_bytes, bool must_have_structure) {
  auto room = max_bytes - room_for_notice;
  json kept{{"content", json::array()},
            {"_meta", {{"bulkhead/truncated", true}}},
            {"isError", member(result, "isError") == true}};
  if (auto& structure = result["structuredContent"];
      structure.is_object() && size_of(structure) <= room) {
    room -= size_of(structure);
    kept["structuredContent"] = std::move(structure);
  } else if (must_have_structure) {
    kept["isError"] = true;  // Clients would throw at a success without it.
  }
  for (auto& block : result["content"]) {
    if (!block.is_object() || !shorten(block, room)) continue;
    room -= size_of(block);
    kept["content"].push_back(std::move(block));
  }
  kept["content"].push_back({{"type", "text"},
                             {"text", fmt::format("[cut: the result had {} bytes, and the policy's "
                                                  "max_output_bytes is {}. Ask for less.]",
                                                  bytes, max_bytes)}});
  return kept;
}

}  // namespace

tool_result relayable(mcp::reply answer, const listed_item& item, const redactor& secrets,
                      std::size_t max_bytes) {
  const bool is_result = answer.kind == mcp::reply::result;
  secrets.clean(answer.body);
  // Neither redacting nor writing it again makes it this much larger.
  const auto bytes = answer.bytes * 6 <= max_bytes ? answer.bytes : size_of(answer.body);
  tool_result passed;
  if (bytes > max_bytes) {
    if (is_result && item.kind != &mcp::tool_kind) {
      return {.error = failure{
                  error_class::upstream_failed,
                  fmt::format("The {} has {} bytes, and the policy's max_output_bytes is {}.",
                              item.kind->noun, bytes, max_bytes)}};
    }
    passed.structured["truncated"] = true;
    answer.body =
        is_result ? cut(std::move(answer.body), bytes, max_bytes,
                        item.definition.contains("outputSchema"))
                  : json{{"code", answer.body["code"]},
                         {"message",
                          abbreviated(answer.body["message"].get<std::string>(), max_bytes / 8)}};
  }
  passed.relayed[is_result ? "result" : "error"] = std::move(answer.body);
  return passed;
}

}  // namespace bulkhead
