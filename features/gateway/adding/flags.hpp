#pragma once

#include "features/gateway/adding/wish.hpp"

namespace bulkhead::cli {

/// The flags of `mcp add` and `mcp update`.
struct reach_flags {
  std::vector<std::string> read;
  std::vector<std::string> write;
  std::vector<std::string> hosts;
  bool network = false;
  std::vector<std::string> variables;
  std::vector<std::string> secrets;
  std::vector<std::string> held_secrets;
  std::vector<std::string> tenants;
  std::vector<std::string> blocked_tools;
  std::vector<std::string> without;
  std::size_t timeout_s = 0;

  bool operator==(const reach_flags&) const = default;
};

/// These throw `usage_error`.
void apply(const reach_flags& given, server_wish& wish);
/// A folder's first may name its program. Paths from `cwd` become absolute, since the server starts
/// elsewhere.
void set_arguments(std::vector<std::string> words, const std::filesystem::path& cwd,
                   server_wish& wish);
std::string host_from(const std::string& written, std::string_view flag);
std::pair<std::string, secret_reference> secret_from(const std::string& written,
                                                     std::string_view flag);

}  // namespace bulkhead::cli
