#include "messages/json_outline.hpp"

#include <algorithm>

namespace bulkhead {
namespace {

constexpr std::size_t max_member_bytes = 1024;
constexpr std::string_view id_prefix = R"("id":)";

}  // namespace

void json_outline::feed(std::string_view chunk) {
  for (const char byte : chunk) {
    if (!in_string_) {
      read_structure(byte);
      continue;
    }
    in_string_ = escaped_ || byte != '"';
    escaped_ = !escaped_ && byte == '\\';
    if (member_.size() < max_member_bytes) member_ += byte;
  }
}

void json_outline::read_structure(char byte) {
  const bool opens = byte == '{' || byte == '[';
  const bool closes = byte == '}' || byte == ']';
  const bool between_members = (depth_ == 0 && opens) || (depth_ == 1 && (closes || byte == ','));
  if (between_members) {
    if (member_.starts_with(id_prefix)) id_ = member_.substr(id_prefix.size());
    has_method_ |= member_.starts_with(R"("method":)");
    member_.clear();
  } else if (static_cast<unsigned char>(byte) > ' ' && member_.size() < max_member_bytes) {
    member_ += byte;
  }
  if (opens) max_depth_ = std::max(max_depth_, ++depth_);
  if (closes && depth_ > 0) --depth_;
  if (opens || byte == ',') ++values_;
  in_string_ = byte == '"';
}

}  // namespace bulkhead
