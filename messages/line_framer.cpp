#include "messages/line_framer.hpp"

#include <utility>

namespace bulkhead {

std::optional<mcp::frame> line_framer::take(std::string_view& bytes) {
  while (!bytes.empty()) {
    const auto piece = bytes.substr(0, bytes.find('\n'));
    const bool ends_line = piece.size() < bytes.size();
    bytes.remove_prefix(piece.size() + (ends_line ? 1 : 0));

    current_.outline.feed(piece);
    if (current_.text.size() + piece.size() > max_bytes_) {
      current_.exceeded_limit = max_bytes_;
      std::string{}.swap(current_.text);
    }
    if (!current_.exceeded_limit) current_.text += piece;
    if (auto message = ends_line ? finish() : std::nullopt) return message;
  }
  return std::nullopt;
}

std::optional<mcp::frame> line_framer::finish() {
  auto line = std::exchange(current_, {});
  const bool is_blank = line.text.find_first_not_of(" \t\r") == std::string::npos;
  if (is_blank && !line.exceeded_limit) return std::nullopt;
  return line;
}

}  // namespace bulkhead
