#pragma once

/// What an outside MCP server is, and what it offers. docs/catalog.md gives the format.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "messages/http.hpp"
#include "messages/mcp_items.hpp"

namespace bulkhead {

inline constexpr std::size_t max_manifest_bytes = std::size_t{8} << 20;
inline constexpr std::size_t max_items = 10'000;  // In each list.
inline constexpr const char* server_name_rule =
    "1 to 32 letters, digits, - and _, with no _ at an end or beside another";

struct package_launch {
  std::filesystem::path folder;
  std::string sha256;
  std::string executable;
  std::vector<std::string> args;
};

struct manifest {
  std::string name;
  std::string version;
  std::optional<package_launch> package;  // It has this or the next.
  std::optional<http::url> url;
  json lists;                 // An array for the `field` of each `mcp::item_kind`.
  bool may_ask_user = false;  // Servers list more to a client that says it can be asked.
};

bool is_server_name(std::string_view text);

/// A relative `package` starts at `folder`. Throws `failure`.
manifest parse_manifest(std::string text, const std::filesystem::path& folder);
manifest decode_manifest(const json& fields);
/// What is stored, and what the definition hash covers.
json encode(const manifest& described);

/// Expands the local `$ref`s of every tool.
void inline_refs_of_tools(json& lists);

/// A reason to quarantine.
struct finding {
  std::string code;
  std::string detail;
};

/// Both run nothing. The second reads the package.
std::vector<finding> findings_in_lists(const json& lists);
std::vector<finding> findings_in_package(const package_launch& package);

}  // namespace bulkhead
