#include "features/gateway/tool_search.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <cmath>

#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "messages/mcp.hpp"
#include "tools/tool.hpp"

namespace bulkhead::tool_search {
namespace {

constexpr std::size_t usual_definitions = 5;
constexpr std::size_t most_definitions = 20;
constexpr std::size_t most_names = 200;
constexpr std::size_t most_words = 16;
constexpr std::size_t most_servers_named = 50;

std::vector<parameter> search_parameters() {
  return {{.name = "query",
           .kind = value_kind::text,
           .description = "Words for what you want to do, or a tool's or a server's name.",
           .max_bytes = kib},
          {.name = "limit",
           .kind = value_kind::integer,
           .description = fmt::format("Definitions to return. Default {}, at most {}.",
                                      usual_definitions, most_definitions),
           .minimum = 1}};
}

/// Less a plural's s, so that each is found in both forms.
std::vector<std::string> words_of(const std::string& query) {
  static const RE2 word{R"(([\pL\pN]+))"};
  std::vector<std::string> words;
  re2::StringPiece rest{query};
  for (std::string next; RE2::FindAndConsume(&rest, word, &next);) {
    if (next.size() > 3 && next.ends_with('s')) next.pop_back();
    words.push_back(next);
  }
  return words;
}

std::string lowered_text_at(const json& tool, const char* key) {
  return boost::to_lower_copy(text_at(tool, key));
}

/// The best first. A word counts for more in a name, and the fewer tools have it.
std::vector<const json*> ranked(const json& tools, const std::string& query) {
  struct candidate {
    const json* tool;
    std::string name;
    std::string about;
    double score = 0;
  };
  std::vector<candidate> all;
  for (const auto& each : tools) {
    all.push_back({&each, lowered_text_at(each, "name"),
                   lowered_text_at(each, "title") + ' ' + lowered_text_at(each, "description")});
    if (query.empty() || all.back().name == query) all.back().score = 1000;
  }
  auto words = words_of(query);
  words.resize(std::min(words.size(), most_words));
  for (const auto& word : words) {
    const auto weight_in = [&](const candidate& each) {
      return (each.name.find(word) == std::string::npos ? 0 : 3) +
             (each.about.find(word) == std::string::npos ? 0 : 1);
    };
    const auto holders = static_cast<double>(std::ranges::count_if(all, weight_in));
    for (auto& each : all)
      each.score += weight_in(each) * std::log(1 + static_cast<double>(all.size()) / (holders + 1));
  }
  std::ranges::stable_sort(all, std::greater{}, &candidate::score);
  std::vector<const json*> found;
  for (const auto& each : all) {
    if (each.score > 0) found.push_back(each.tool);
  }
  return found;
}

}  // namespace

json definitions(const std::vector<entry_ptr>& servers) {
  std::vector<std::string> named;
  for (const auto& each : servers) {
    const auto tools = std::ranges::count_if(each->items, [](const listed_item& item) {
      return item.kind == &mcp::tool_kind && item.is_open();
    });
    if (tools > 0 && named.size() < most_servers_named)
      named.push_back(fmt::format("{} ({})", each->record.name, tools));
  }
  auto search = definition_of(
      {.name = search_tool,
       .title = "Find an outside tool",
       .description = fmt::format("Find tools of the outside servers, and get their input schemas "
                                  "for {}. With no query it "
                                  "names them all. The servers, with their numbers of tools: {}.",
                                  call_tool, fmt::join(named, ", ")),
       .hints = {.read_only = true, .idempotent = true},
       .parameters = search_parameters()});
  search.erase("outputSchema");
  auto call =
      definition_of({.name = call_tool,
                     .title = "Call an outside tool",
                     .description = fmt::format("Call a tool that {} has found.", search_tool),
                     .hints = {.destructive = true, .open_world = true},
                     .parameters = {{"name", value_kind::text, "As it was found.", true}}});
  call.erase("outputSchema");
  call["inputSchema"]["properties"]["arguments"] = {
      {"type", "object"}, {"additionalProperties", true}, {"description", "By its input schema."}};
  return {std::move(search), std::move(call)};
}

tool_result search(json given, const json& tools) {
  const arguments asked{search_parameters(), std::move(given)};
  const auto query = boost::to_lower_copy(asked.text("query").value_or(""));
  const auto wanted = query.empty() ? 0 : asked.size("limit", usual_definitions, most_definitions);
  const auto found = ranked(tools, query);
  tool_result result{.structured = {{"tools", json::array()}, {"matches", found.size()}}};
  std::vector<std::string> others;
  for (const auto* each : found) {
    if (others.empty() && result.structured["tools"].size() < wanted &&
        result.text.size() < default_text_bytes) {
      auto shown = *each;
      for (const char* of_no_use : {"outputSchema", "icons", "_meta"}) shown.erase(of_no_use);
      result.text += to_line(shown) + '\n';
      result.structured["tools"].push_back(std::move(shown));
    } else if (others.size() < (query.empty() ? most_names : most_definitions)) {
      others.push_back(each->at("name"));
    }
  }
  result.structured["others"] = others;
  if (!others.empty())
    result.text +=
        fmt::format("Search for a name to get its definition: {}", fmt::join(others, ", "));
  if (const auto left = found.size() - others.size() - result.structured["tools"].size(); left > 0)
    result.add_note(fmt::format("{} more match; use more words, or a server's name", left));
  if (found.empty()) result.add_note("no tool matches; with no query, all are named");
  if (words_of(query).size() > most_words)
    result.add_note(fmt::format("Only the query's first {} words were looked for.", most_words));
  return result;
}

std::pair<std::string, json> unwrap(json given) {
  auto own = member(given, "arguments");
  // Models send an object as text.
  if (own.is_string() && mcp::frame_of(own).outline.max_depth() <= mcp::max_json_depth)
    own = json::parse(own.get<std::string>(), nullptr, false);
  if (!own.is_null() && !own.is_object())
    throw failure{error_class::invalid_argument, "`arguments` must be an object."};
  if (given.is_object()) given.erase("arguments");
  const arguments rest{{{"name", value_kind::text, "", true}, {"arguments", value_kind::text}},
                       std::move(given)};
  return {*rest.text("name"), std::move(own)};
}

}  // namespace bulkhead::tool_search
