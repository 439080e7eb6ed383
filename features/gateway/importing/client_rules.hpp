#pragma once

#include "app/clients.hpp"

namespace bulkhead::cli {

/// What a client's settings switch off apart from a server's own entry. Under Bulkhead its tools
/// have other names, so these rules would stop holding. Errors throw `settings_error`.
class client_rules {
 public:
  client_rules(const std::vector<std::filesystem::path>& files, const client& of);

  bool switch_off(const std::string& server) const;
  /// Each may have a `*`.
  std::vector<std::string> tools_denied(const std::string& server) const;

 private:
  void read(const settings_text& text);

  std::vector<std::string> excluded_servers_;
  std::optional<std::vector<std::string>> only_servers_;
  std::vector<std::string> denied_;  // As in `mcp__SERVER__TOOL` or `SERVER_TOOL`.
};

}  // namespace bulkhead::cli
