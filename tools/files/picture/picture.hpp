#pragma once

/// An image that a model's API rejects stays in the conversation, and fails every later request.
/// So each is decoded in full before it is sent.

#include <stop_token>

#include "config/settings.hpp"
#include "messages/tool_result.hpp"

namespace bulkhead::picture {

inline constexpr std::size_t max_file_bytes = std::size_t{64} << 20;

struct shown_image {
  bulkhead::image image;
  std::int64_t width;  // Of the original.
  std::int64_t height;
  std::string change;  // How what is shown differs from it, if it does.
};

/// The file itself if the big APIs all take it, and otherwise a copy that they do.
/// `mime_type` is that of PNG, JPEG, GIF or WebP. Blocks, and throws `failure`.
shown_image fit_for_models(const image& file, const settings& chosen, const std::stop_token& stop);

}  // namespace bulkhead::picture
