#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace bulkhead::gate {

/// Follows where the frames of RFC 6455 end, in a stream that passes as it is.
class websocket_frames {
 public:
  /// Takes the next part, and tells whether a frame ends with it.
  bool end_with(std::string_view part) {
    while (!part.empty()) {
      const auto taken = std::clamp<std::uint64_t>(payload_left_, 1, part.size());
      payload_left_ > 0 ? void(payload_left_ -= taken) : add_to_header(part.front());
      part.remove_prefix(taken);
    }
    return payload_left_ == 0 && header_.empty();
  }

 private:
  void add_to_header(char next) {
    header_ += next;
    if (header_.size() < 2) return;
    const auto second = static_cast<unsigned char>(header_[1]);
    const unsigned small_size = second & 0x7FU;
    const std::size_t size_bytes = small_size == 127 ? 8 : small_size == 126 ? 2 : 0;
    if (header_.size() < 2 + size_bytes) return;
    std::uint64_t size = size_bytes == 0 ? small_size : 0;
    for (const char byte : header_.substr(2)) size = size << 8U | static_cast<unsigned char>(byte);
    const bool has_mask = second != small_size;
    payload_left_ = size + (has_mask ? 4 : 0);
    header_.clear();
  }

  std::string header_;
  std::uint64_t payload_left_ = 0;
};

}  // namespace bulkhead::gate
