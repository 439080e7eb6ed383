#include "messages/event_stream.hpp"

#include <algorithm>
#include <utility>

#include "messages/utf8.hpp"

namespace bulkhead {

std::optional<mcp::frame> event_stream_reader::take(std::string_view& bytes) {
  while (!bytes.empty()) {
    if (std::exchange(follows_return_, false) && bytes.front() == '\n') bytes.remove_prefix(1);
    const auto end = std::min(bytes.find_first_of("\r\n"), bytes.size());
    line_ += bytes.substr(0, end);
    bytes.remove_prefix(end);
    if (bytes.empty()) break;
    follows_return_ = bytes.front() == '\r';
    bytes.remove_prefix(1);

    const auto whole = std::exchange(line_, {});
    const auto line = std::exchange(is_first_line_, false) ? without_bom(whole) : whole;
    if (constexpr std::string_view field = "data:"; line.starts_with(field))
      data_.append(line.substr(field.size())).append("\n");
    if (!line.empty()) continue;
    auto data = std::exchange(data_, {});
    if (data.find_first_not_of(" \n") != std::string::npos) return mcp::frame_of(std::move(data));
  }
  return std::nullopt;
}

}  // namespace bulkhead
