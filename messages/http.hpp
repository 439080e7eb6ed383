#pragma once

/// HTTP's values, for the servers and the client alike.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace bulkhead::http {

/// A host and a port: "127.0.0.1:8765", "[::1]:80", "example.com".
struct authority {
  std::string host;  // In lower case, without brackets.
  std::optional<std::uint16_t> port;

  static std::optional<authority> parse(std::string_view text);
  std::string text() const;
  bool is_loopback() const;
  bool is_numeric() const;
  bool operator==(const authority&) const = default;
};

/// An http or https URL with no user name and no fragment.
struct url {
  bool is_secure = false;
  http::authority authority;  // Without the scheme's default port.
  std::string target = "/";   // The path and the query.

  static std::optional<url> parse(std::string_view text);
  std::string origin() const;
  std::string text() const { return origin() + target; }
  /// Nobody on the way can read or change what passes.
  bool is_private() const { return is_secure || authority.is_loopback(); }
  bool operator==(const url&) const = default;
};

struct header_list : std::vector<std::pair<std::string, std::string>> {
  using vector::vector;

  /// The first of that name, in any letter case.
  std::optional<std::string_view> get(std::string_view name) const;
  /// `Content-Type`, in lower case and without parameters.
  std::string media_type() const;

  /// From `Authorization`. Empty if there is none.
  std::string_view bearer_token() const;
};

struct request {
  std::string method;
  std::string target;
  header_list headers;
  std::string body;

  std::string_view path() const { return std::string_view{target}.substr(0, target.find('?')); }
  /// The first value of that name in the query, as it is written.
  std::optional<std::string_view> query(std::string_view name) const;
};

struct response {
  unsigned status = 200;
  header_list headers;
  std::string body;
};

/// Empty if a `%` is not followed by two hex digits.
std::optional<std::string> percent_decoded(std::string_view text);

response json_response(unsigned status, std::string body);

/// Its body is `{"error": {"code", "message"}}`, which MCP clients and people can both read.
response refusal(unsigned status, std::string_view message, header_list headers = {});

}  // namespace bulkhead::http
