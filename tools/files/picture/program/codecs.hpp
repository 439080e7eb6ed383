#pragma once

/// Failures throw `std::runtime_error`, whose message completes "This image is not shown: ".

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace bulkhead::picture {

struct bitmap {
  bitmap(std::int64_t width, std::int64_t height);

  /// Refuses a size that would take too much memory.
  static void require_sane(std::int64_t width, std::int64_t height);

  unsigned char* bytes() { return reinterpret_cast<unsigned char*>(pixels.data()); }

  int width;
  int height;
  std::vector<std::uint32_t> pixels;  // Each is the bytes R, G, B and A.
  bool is_animated = false;           // If so, this is the first frame.
};

/// A JPEG comes upright, however the camera was held.
bitmap decode(std::string_view mime_type, std::string_view file);
bitmap scaled(bitmap original, int longer_side);
std::string encode_png(bitmap& shown);
std::string encode_jpeg(bitmap& shown);

}  // namespace bulkhead::picture
