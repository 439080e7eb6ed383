#include "features/gateway/upstream/event_stream.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_id_bytes = 4096;  // It must fit in a header.

}  // namespace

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
    read_field(line);
    if (!line.empty()) continue;
    reached_.last_event_id = id_;
    auto data = std::exchange(data_, {});
    if (data.find_first_not_of(" \n") != std::string::npos) return mcp::frame_of(std::move(data));
  }
  return std::nullopt;
}

void event_stream_reader::read_field(std::string_view line) {
  const auto name = line.substr(0, line.find(':'));
  auto value = line.substr(std::min(name.size() + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (name == "data") data_.append(value).append("\n");
  if (name == "id" && value.find('\0') == std::string_view::npos)
    id_ = value.size() <= max_id_bytes ? value : std::string_view{};
  if (std::uint32_t count = 0; name == "retry") {
    const auto [end, error] = std::from_chars(value.begin(), value.end(), count);
    if (error == std::errc{} && end == value.end()) reached_.retry = milliseconds{count};
  }
}

}  // namespace bulkhead
