#include "tools/files/picture/program/codecs.hpp"

#include <libexif/exif-data.h>
#include <png.h>
#include <turbojpeg.h>
#include <webp/demux.h>
#include <webp/encode.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_GIF
#include <stb/stb_image.h>

namespace bulkhead::picture {
namespace {

using encoded = std::span<const unsigned char>;

constexpr std::int64_t max_pixels = 70'000'000;
constexpr int channels = 4;
constexpr int jpeg_quality = 85;

template <class Value, class Free>
auto owned(Value* value, Free free) {
  return std::unique_ptr<Value, Free>{value, free};
}

[[noreturn]] void unreadable(const std::string& detail) {
  throw std::runtime_error{"it is damaged, cut short or of a rare kind (" + detail + ')'};
}

bitmap copy_of(const void* pixels, std::int64_t width, std::int64_t height) {
  bitmap copy{width, height};
  std::memcpy(copy.bytes(), pixels, copy.pixels.size() * channels);
  return copy;
}

bitmap decode_png(encoded file) {
  png_image png{.version = PNG_IMAGE_VERSION};
  if (png_image_begin_read_from_memory(&png, file.data(), file.size()) == 0)
    unreadable(png.message);
  bitmap decoded{png.width, png.height};
  png.format = PNG_FORMAT_RGBA;
  if (png_image_finish_read(&png, nullptr, decoded.bytes(), 0, nullptr) == 0)
    unreadable(png.message);
  return decoded;
}

/// EXIF's number, from 1 to 8.
int orientation_of(encoded file) {
  const auto exif = owned(exif_data_new_from_data(file.data(), static_cast<unsigned>(file.size())),
                          exif_data_unref);
  const auto* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
}

bitmap upright(bitmap stored, int orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposes = orientation > 4;
  const bool mirrors = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool flips = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  bitmap turned{transposes ? stored.height : stored.width,
                transposes ? stored.width : stored.height};
  auto next = turned.pixels.begin();
  for (int row = 0; row < turned.height; ++row) {
    for (int column = 0; column < turned.width; ++column) {
      const std::ptrdiff_t x = transposes ? row : column;
      const std::ptrdiff_t y = transposes ? column : row;
      *next++ = stored.pixels.begin()[(flips ? stored.height - 1 - y : y) * stored.width +
                                      (mirrors ? stored.width - 1 - x : x)];
    }
  }
  return turned;
}

bitmap decode_jpeg(encoded file) {
  const auto codec = owned(tjInitDecompress(), tjDestroy);
  int width = 0;
  int height = 0;
  if (tjDecompressHeader(codec.get(), const_cast<unsigned char*>(file.data()), file.size(), &width,
                         &height) != 0)
    unreadable(tjGetErrorStr2(codec.get()));
  bitmap decoded{width, height};
  if (tjDecompress2(codec.get(), file.data(), file.size(), decoded.bytes(), width, 0, height,
                    TJPF_RGBA, TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS) != 0)
    unreadable(tjGetErrorStr2(codec.get()));
  return upright(std::move(decoded), orientation_of(file));
}

bitmap decode_gif(encoded file) {
  int width = 0;
  int height = 0;
  const auto size = static_cast<int>(file.size());
  if (stbi_info_from_memory(file.data(), size, &width, &height, nullptr) != 0)
    bitmap::require_sane(width, height);
  const auto pixels =
      owned(stbi_load_from_memory(file.data(), size, &width, &height, nullptr, channels),
            stbi_image_free);
  if (!pixels) unreadable(stbi_failure_reason());
  return copy_of(pixels.get(), width, height);
}

bitmap decode_webp(encoded file) {
  WebPBitstreamFeatures features{};
  if (WebPGetFeatures(file.data(), file.size(), &features) != VP8_STATUS_OK) unreadable("header");
  bitmap::require_sane(features.width, features.height);
  const WebPData data{file.data(), file.size()};
  const auto frames = owned(WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  std::uint8_t* pixels = nullptr;
  int time = 0;
  if (!frames || WebPAnimDecoderGetNext(frames.get(), &pixels, &time) == 0) unreadable("pixels");
  auto decoded = copy_of(pixels, features.width, features.height);
  decoded.is_animated = features.has_animation != 0;
  return decoded;
}

}  // namespace

void bitmap::require_sane(std::int64_t width, std::int64_t height) {
  if (width <= 0 || height <= 0) unreadable("no pixels");
  if (width * height <= max_pixels) return;
  throw std::runtime_error{"it has " + std::to_string(width * height) +
                           " pixels, above the limit of " + std::to_string(max_pixels)};
}

bitmap::bitmap(std::int64_t width, std::int64_t height)
    : width(static_cast<int>(width)), height(static_cast<int>(height)) {
  require_sane(width, height);
  pixels.resize(static_cast<std::size_t>(width * height));
}

bitmap decode(std::string_view mime_type, std::string_view file) {
  const encoded bytes{reinterpret_cast<const unsigned char*>(file.data()), file.size()};
  if (mime_type == "image/png") return decode_png(bytes);
  if (mime_type == "image/jpeg") return decode_jpeg(bytes);
  return mime_type == "image/gif" ? decode_gif(bytes) : decode_webp(bytes);
}

bitmap scaled(bitmap original, int longer_side) {
  const std::int64_t longer = std::max(original.width, original.height);
  if (longer <= longer_side) return original;
  const auto shrunk = [&](std::int64_t side) {
    return static_cast<int>(std::max<std::int64_t>(1, side * longer_side / longer));
  };
  WebPPicture view{.use_argb = 1,
                   .width = original.width,
                   .height = original.height,
                   .argb = original.pixels.data(),
                   .argb_stride = original.width};
  const auto held = owned(&view, WebPPictureFree);
  if (WebPPictureRescale(&view, shrunk(view.width), shrunk(view.height)) == 0)
    throw std::runtime_error{"it could not be scaled"};
  return copy_of(view.argb, view.width, view.height);
}

std::string encode_png(bitmap& shown) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(shown.width),
                .height = static_cast<png_uint_32>(shown.height),
                .format = PNG_FORMAT_RGBA};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string file(size, '\0');
  if (png_image_write_to_memory(&png, file.data(), &size, 0, shown.bytes(), 0, nullptr) == 0)
    throw std::runtime_error{png.message};
  file.resize(size);
  return file;
}

std::string encode_jpeg(bitmap& shown) {
  const auto codec = owned(tjInitCompress(), tjDestroy);
  auto size = tjBufSize(shown.width, shown.height, TJSAMP_420);
  std::string file(size, '\0');
  auto* start = reinterpret_cast<unsigned char*>(file.data());
  if (tjCompress2(codec.get(), shown.bytes(), shown.width, 0, shown.height, TJPF_RGBA, &start,
                  &size, TJSAMP_420, jpeg_quality, TJFLAG_NOREALLOC) != 0)
    throw std::runtime_error{tjGetErrorStr2(codec.get())};
  file.resize(size);
  return file;
}

}  // namespace bulkhead::picture
