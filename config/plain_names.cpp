#include "config/plain_names.hpp"

#include <algorithm>
#include <cctype>

namespace bulkhead {

bool is_plain_name(std::string_view text) {
  const auto is_plain = [](unsigned char byte) { return byte < 128 && std::isalnum(byte) != 0; };
  return !text.empty() && text.size() <= 64 && is_plain(static_cast<unsigned char>(text.front())) &&
         std::all_of(text.begin(), text.end(), [&](unsigned char byte) {
           return is_plain(byte) || byte == '-' || byte == '_';
         });
}

bool is_tenant_name(std::string_view text) {
  return is_plain_name(text) && !text.starts_with("ws-") && !text.starts_with("sb-");
}

}  // namespace bulkhead
