#include "app/options.hpp"

#include <fmt/core.h>

#include "base/utf8.hpp"

namespace bulkhead::cli {

http::authority listen_address(const std::string& text, std::string_view flag) {
  if (const auto address = parse_listen_address(text)) return *address;
  throw usage_error{
      fmt::format("{} takes a numeric address and a port, such as 127.0.0.1:8765, not {}", flag,
                  in_quotes(text))};
}

}  // namespace bulkhead::cli
