#include "tools/files/search/searched_text.hpp"

#include <algorithm>

#include "base/lines.hpp"
#include "base/utf8.hpp"
#include "tools/files/text/secret_window.hpp"

namespace bulkhead::files {
namespace {

constexpr auto npos = std::string_view::npos;

std::string_view first_characters(std::string_view text, std::size_t count) {
  auto rest = text;
  for (; count > 0 && !rest.empty(); --count) rest.remove_prefix(first_character(rest).size);
  return text.substr(0, text.size() - rest.size());
}

}  // namespace

searched_text::searched_text(const os::secret_mask& secrets, std::size_t max_bytes,
                             std::size_t max_characters)
    : secrets_(secrets),
      max_bytes_(max_bytes),
      max_characters_(max_characters),
      buffer_(std::make_unique_for_overwrite<char[]>(max_bytes)) {}

std::uint64_t searched_text::open(const reader& read, std::uint64_t offset) {
  const std::string_view start{
      buffer_.get(), read(0, {buffer_.get(), offset == 0 ? max_bytes_ : max_character_bytes})};
  wide_.reset();
  if (has_wide_mark(start)) wide_.emplace("", start);
  is_binary_ = offset == 0 && !wide_ && files::is_binary(start);
  if (offset == 0) offset = wide_ ? wide_->mark_bytes() : start.size() - without_bom(start).size();
  offset == 0 ? take_block(read, 0, start) : load(read, offset);
  return offset;
}

void searched_text::load(const reader& read, std::uint64_t offset) {
  take_block(read, offset, {buffer_.get(), read(offset, {buffer_.get(), max_bytes_})});
}

void searched_text::take_block(const reader& read, std::uint64_t offset, std::string_view bytes) {
  is_last_ = bytes.size() < max_bytes_;
  block_ = bytes;
  if (wide_) block_ = decoded_ = wide_->decode(bytes, npos, !is_last_).text;
  if (bytes.size() > max_characters_) {
    const auto affordable = first_characters(block_, max_characters_);
    is_last_ = is_last_ && affordable.size() == block_.size();
    block_ = affordable;
  }
  masked_ = masked(read, offset, block_, is_last_);
  if (!masked_.marks.empty()) block_ = masked_.text;
}

std::string searched_text::text_at(const reader& read, std::uint64_t offset,
                                   std::size_t size) const {
  const auto text = decoded_at(read, offset, size);
  const auto shown = masked(read, offset, text, false);
  return shown.marks.empty() ? text : shown.text;
}

searched_text::masked_text searched_text::masked(const reader& read, std::uint64_t offset,
                                                 std::string_view text, bool is_last) const {
  if (secrets_.empty()) return {};
  const auto reach = max_character_bytes * (secrets_.longest() + 1);
  const auto back = std::min<std::uint64_t>(offset, reach);
  const auto before = decoded_at(read, offset - back, back);
  const auto after = is_last ? "" : decoded_at(read, offset + encoded_bytes(text), reach);

  masked_text result;
  std::size_t done = 0;
  for (const auto& secret : secrets_within(before, text, after, secrets_)) {
    // Its line ends stay, so that lines keep their numbers.
    for (auto rest = text.substr(secret.offset, secret.size); !rest.empty();) {
      const auto start = secret.end() - rest.size();
      const auto line = take_line(rest);
      if (line.empty()) continue;
      const auto begin = result.text.append(text.substr(done, start - done)).size();
      result.text += os::secret_mask::mark;
      result.marks.push_back({begin, result.text.size(), encoded_bytes(line)});
      done = start + line.size();
    }
  }
  if (!result.marks.empty()) result.text += text.substr(done);
  return result;
}

std::string searched_text::decoded_at(const reader& read, std::uint64_t offset,
                                      std::size_t size) const {
  std::string bytes(size, '\0');
  if (size > 0) bytes.resize(read(offset, bytes));
  return wide_ ? wide_->decode(bytes, npos, true).text : bytes;
}

std::size_t searched_text::encoded_bytes(std::string_view text) const {
  if (!wide_) return text.size();
  const auto unit = wide_->line_feed().size();
  std::size_t bytes = 0;
  for (const char each : text) {
    const auto byte = static_cast<unsigned char>(each);
    if ((byte & 0xC0U) != 0x80U) bytes += byte >= 0xF0 ? 4 : unit;
  }
  return bytes;
}

std::size_t searched_text::stored_bytes(std::string_view part) const {
  const auto& marks = masked_.marks;
  if (marks.empty() || part.empty()) return encoded_bytes(part);
  auto from = static_cast<std::size_t>(part.data() - block_.data());
  const auto to = from + part.size();
  std::size_t bytes = 0;
  auto mark = std::partition_point(marks.begin(), marks.end(),
                                   [&](const hidden& each) { return each.end <= from; });
  for (; mark != marks.end() && mark->end <= to; from = mark->end, ++mark)
    bytes += encoded_bytes(block_.substr(from, mark->begin - from)) + mark->stored_bytes;
  const auto plain_end = mark == marks.end() ? to : std::min(to, mark->begin);
  return bytes + encoded_bytes(block_.substr(from, plain_end - from));
}

std::size_t searched_text::past_leading_mark(std::size_t position) const {
  const auto& marks = masked_.marks;
  return !marks.empty() && marks.front().begin == 0 ? std::max(position, marks.front().end)
                                                    : position;
}

}  // namespace bulkhead::files
