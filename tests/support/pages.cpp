#include "support/pages.hpp"

#include <stdexcept>

namespace bulkhead::testing {

std::vector<tool_reply> all_pages(server& mcp, const std::string& tool, json arguments) {
  for (std::vector<tool_reply> pages;;) {
    const auto& page = pages.emplace_back(mcp.call(tool, arguments));
    if (!page.error.empty()) throw std::runtime_error{page.text};
    if (!page.structured.value("truncated", page.structured.contains("next_cursor"))) return pages;
    if (page["next_cursor"] == arguments["cursor"]) throw std::runtime_error{"stuck: " + page.text};
    arguments["cursor"] = page["next_cursor"];
  }
}

json joined(const std::vector<tool_reply>& pages, const char* field) {
  auto whole = pages.front()[field];
  for (auto page = pages.begin() + 1; page != pages.end(); ++page) {
    const auto& part = page->structured.at(field);
    if (whole.is_string()) {
      whole.get_ref<std::string&>() += part.get_ref<const std::string&>();
    } else {
      whole.insert(whole.end(), part.begin(), part.end());
    }
  }
  return whole;
}

std::vector<std::string> column(const json& items, const char* field) {
  std::vector<std::string> values;
  for (const auto& item : items) values.push_back(item.at(field));
  return values;
}

}  // namespace bulkhead::testing
