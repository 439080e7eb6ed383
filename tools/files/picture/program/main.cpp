// bulkhead-picture MIME_TYPE MAX_BYTES MAX_MEMORY: reads an image, and writes one record. That is a
// `picture`, with a copy if the original will not do, or a `refusal`.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <exception>

#include "base/computing_only.hpp"
#include "base/descriptor.hpp"
#include "base/record.hpp"
#include "tools/files/picture/program/codecs.hpp"

namespace bulkhead::picture {
namespace {

/// Anthropic's API takes no more, once a conversation holds over 20 images.
constexpr int max_side = 2000;
constexpr int least_useful_side = 100;
constexpr unsigned max_seconds = 30;

void confine(rlim_t max_memory) {
  const rlimit memory{max_memory, max_memory};
  if (max_memory > 0) ::setrlimit(RLIMIT_DATA, &memory);
  ::alarm(max_seconds);
  os::confine_to_computing();
}

os::record fit(std::string_view type, std::string_view file, std::size_t max_bytes) {
  auto shown = decode(type, file);
  os::record answer{"picture"};
  answer.add("width", shown.width).add("height", shown.height);
  // Gemini's API takes no GIF, and OpenAI's nothing that moves.
  const bool is_first_frame = type == "image/gif" || shown.is_animated;
  auto side = std::max(shown.width, shown.height);
  // libpng stops reading after the last pixel, and other decoders do not.
  const bool ends_oddly = type == "image/png" && !file.ends_with("IEND\xAE\x42\x60\x82");
  if (!is_first_frame && !ends_oddly && side <= max_side && file.size() <= max_bytes) return answer;

  const bool is_photo = type == "image/jpeg";
  for (side = std::min(side, max_side);; side = side * 3 / 4) {
    shown = scaled(std::move(shown), side);
    const auto copy = is_photo ? encode_jpeg(shown) : encode_png(shown);
    if (copy.size() <= max_bytes) {
      const auto size = std::to_string(shown.width) + 'x' + std::to_string(shown.height);
      return answer.add("copy", copy)
          .add("type", is_photo ? "image/jpeg" : "image/png")
          .add("change",
               (is_first_frame ? "its first frame is shown, at " : "it is shown at ") + size);
    }
    if (side < least_useful_side) {
      throw std::runtime_error{"no copy fits in " + std::to_string(max_bytes) +
                               " bytes (files.max_image_bytes)"};
    }
  }
}

os::record answer_to(const char* type, const char* max_bytes, const char* max_memory) try {
  const auto file = os::read_to_end(STDIN_FILENO);
  confine(std::stoull(max_memory));
  return fit(type, file, std::stoull(max_bytes));
} catch (const std::bad_alloc&) {
  return os::record{"refusal"}.add("cause",
                                   "decoding it takes more memory than a command may have");
} catch (const std::exception& error) {
  return os::record{"refusal"}.add("cause", error.what());
}

}  // namespace
}  // namespace bulkhead::picture

int main(int count, char** arguments) try {
  if (count != 4) return 2;
  bulkhead::os::write_all(
      STDOUT_FILENO,
      bulkhead::picture::answer_to(arguments[1], arguments[2], arguments[3]).encode());
  ::_exit(0);  // A sanitizer's last checks need calls that are denied by now.
} catch (const std::exception&) {
  return 1;
}
