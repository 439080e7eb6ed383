#include "app/options.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"

namespace bulkhead::cli {

std::optional<http::authority> parse_listen_address(std::string_view text) {
  auto address = http::authority::parse(text);
  if (address && address->host == "localhost") address->host = "127.0.0.1";
  return address && address->port && address->is_numeric() ? address : std::nullopt;
}

http::authority listen_address(const std::string& text, std::string_view flag) {
  if (const auto address = parse_listen_address(text)) return *address;
  throw usage_error{
      fmt::format("{} takes a numeric address and a port, such as 127.0.0.1:8765, not {}", flag,
                  in_quotes(text))};
}

}  // namespace bulkhead::cli
