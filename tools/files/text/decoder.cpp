#include "tools/files/text/decoder.hpp"

#include <algorithm>
#include <cerrno>

#include "base/utf8.hpp"

namespace bulkhead::files {
namespace {

/// The most text that one byte gives, together with a character that iconv held back to combine.
constexpr std::size_t max_step_bytes = 8;
constexpr std::size_t longest_stride = 512;

}  // namespace

decoder::decoder(const std::string& encoding, std::string_view start) {
  const text_encoding found{encoding, start};
  mark_bytes_ = start.starts_with(found.mark()) ? found.mark().size() : 0;
  if (found.is_utf8()) return;
  name_ = found.name();
  to_utf8_.emplace(name_, "UTF-8");
  const converter from_utf8{"UTF-8", name_};
  from_utf8.convert("\n");  // Some encodings begin with a header.
  if (auto own = from_utf8.convert("\n").bytes; !own.empty()) line_feed_ = std::move(own);
}

text_view decoder::decode(std::string_view bytes, std::size_t max_bytes, bool more_follows) const {
  if (!to_utf8_) return view_start(bytes, {view_style::raw, max_bytes, more_follows});
  text_view view;
  // In strides that are sure to fit, so that the text ends exactly where the bytes consumed do.
  for (std::size_t least = 1; view.consumed < bytes.size();) {
    const auto fitting = (max_bytes - std::min(max_bytes, view.text.size())) / max_step_bytes;
    if (view.consumed > 0 && fitting == 0) break;
    const auto rest = bytes.substr(view.consumed);
    const auto size = std::max(least, std::min(fitting, longest_stride));
    auto next = to_utf8_->convert(rest.substr(0, size));
    if (next.consumed == 0 && next.error == EINVAL && size < rest.size()) {
      least = size + 1;
      continue;
    }
    if (next.consumed == 0 && next.error == EINVAL && more_follows) break;
    if (next.consumed == 0) next = {std::string(1, '\0'), std::min(line_feed_.size(), rest.size())};
    view.text += view_start(next.bytes, {view_style::raw, std::string::npos}).text;
    view.consumed += next.consumed;
    least = 1;
  }
  view.text += to_utf8_->finish();
  return view;
}

}  // namespace bulkhead::files
