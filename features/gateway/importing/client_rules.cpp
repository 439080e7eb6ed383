#include "features/gateway/importing/client_rules.hpp"

#include <fnmatch.h>

#include "base/user.hpp"

namespace bulkhead::cli {
namespace {

void add_texts(const json& list, std::vector<std::string>& to) {
  for (const auto& each : list) {
    if (each.is_string()) to.push_back(each);
  }
}

}  // namespace

client_rules::client_rules(const std::vector<std::filesystem::path>& files, const client& of) {
  for (const auto& each : files) read(settings_text{each});
  if (of.name != "claude-code") return;
  for (const char* each :
       {"~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"})
    read(settings_text{os::expand_home(each)});
}

void client_rules::read(const settings_text& text) {
  for (const char* key : {"disabledMcpjsonServers", "disabledMcpServers"}) {
    add_texts(text.at({key}), excluded_servers_);
    add_texts(text.at({"projects", std::filesystem::current_path(), key}), excluded_servers_);
  }
  if (const auto& list = text.at({"mcp", "excluded"}); list.is_array())
    add_texts(list, excluded_servers_);
  if (const auto& list = text.at({"mcp", "allowed"}); list.is_array())
    add_texts(list, only_servers_.emplace());
  add_texts(text.at({"permissions", "deny"}), denied_);
  for (const char* key : {"tools", "permission"}) {
    for (const auto& each : text.at({key}).items()) {
      if (each.value() == false || each.value() == "deny") denied_.push_back(each.key());
    }
  }
}

bool client_rules::switch_off(const std::string& server) const {
  const auto covers_all = [&](const std::string& rule) {
    const auto fits = [&](const std::string& name) {
      return ::fnmatch(rule.c_str(), name.c_str(), 0) == 0;
    };
    return rule == "mcp__" + server || fits("mcp__" + server + "__") || fits(server + '_');
  };
  return std::ranges::count(excluded_servers_, server) > 0 ||
         (only_servers_ && std::ranges::count(*only_servers_, server) == 0) ||
         std::ranges::any_of(denied_, covers_all);
}

std::vector<std::string> client_rules::tools_denied(const std::string& server) const {
  std::vector<std::string> tools;
  for (const auto& rule : denied_) {
    for (const auto& start : {"mcp__" + server + "__", server + '_'}) {
      if (rule.starts_with(start)) tools.push_back(rule.substr(start.size()));
    }
  }
  return tools;
}

}  // namespace bulkhead::cli
