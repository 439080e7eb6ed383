#include "tools/shell/cut_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <vector>

#include "base/lines.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t least_bytes = 512;
constexpr std::size_t bytes_for_gap = 96;
constexpr std::size_t longest_repeated_block = 12;  // In lines.
constexpr std::size_t least_bytes_folded = 64;

/// A line, or a block and its repeats.
struct passage {
  text_view shown;
  std::size_t bytes = 0;
};

std::size_t bytes_in(std::span<const std::string_view> lines) {
  return lines.empty() ? 0 : static_cast<std::size_t>(lines.back().end() - lines.front().begin());
}

passage first_passage(std::span<const std::string_view>& lines) {
  const auto take = [&](std::size_t shown, std::size_t all) {
    passage next{view_start({lines.front().data(), bytes_in(lines.first(shown))},
                            {view_style::terminal, SIZE_MAX}),
                 bytes_in(lines.first(all))};
    lines = lines.subspan(all);
    return next;
  };
  for (std::size_t size = 1; size <= std::min(longest_repeated_block, lines.size() / 2); ++size) {
    const auto again = lines.subspan(size);
    const auto repeats =
        static_cast<std::size_t>(std::ranges::mismatch(again, lines).in1 - again.begin()) / size;
    if (bytes_in(again.first(repeats * size)) < least_bytes_folded) continue;
    auto folded = take(size, (repeats + 1) * size);
    folded.shown.text +=
        fmt::format("[{} repeated {} more times]\n",
                    size == 1 ? "that line is" : fmt::format("those {} lines are", size), repeats);
    return folded;
  }
  return take(1, 1);
}

std::vector<passage> passages_in(std::string_view bytes) {
  std::vector<std::string_view> lines;
  for (; !bytes.empty(); bytes.remove_prefix(lines.back().size()))
    lines.push_back(bytes.substr(0, files::next_line_start(bytes, 0)));
  std::vector<passage> all;
  for (std::span<const std::string_view> rest = lines; !rest.empty();)
    all.push_back(first_passage(rest));
  return all;
}

/// As many as fit, in that order, joined in the order of the stream.
template <class Iterator>
passage as_many_as_fit(Iterator next, Iterator end, std::size_t room, bool goes_back) {
  passage all;
  std::vector<std::string_view> texts;
  for (; next != end && next->shown.text.size() <= room; ++next) {
    room -= next->shown.text.size();
    texts.emplace_back(next->shown.text);
    all.bytes += next->bytes;
    all.shown.overwritten_bytes += next->shown.overwritten_bytes;
  }
  if (goes_back) std::ranges::reverse(texts);
  all.shown.text = fmt::to_string(fmt::join(texts, ""));
  return all;
}

}  // namespace

abridged_text folded_ends(stream_ends stream, bool is_alone_in_log, std::size_t max_bytes,
                          std::string_view middle) {
  if (max_bytes < least_bytes + middle.size())
    return view_ends(stream, view_style::terminal, max_bytes);
  const auto room = max_bytes - middle.size() - bytes_for_gap;
  const auto first =
      passages_in(stream.head.substr(0, files::line_start(stream.head, stream.head.size())));
  const auto head = as_many_as_fit(first.begin(), first.end(), room / 2, false);
  auto end = stream.head.size() == stream.total_bytes ? stream.head : stream.tail;
  const auto rest = stream.total_bytes - head.bytes;
  end.remove_prefix(end.size() >= rest ? end.size() - rest : files::next_line_start(end, 0));
  const auto last = passages_in(end);
  const auto tail = as_many_as_fit(last.rbegin(), last.rend(), room - head.shown.text.size(), true);
  const auto omitted = rest - tail.bytes;
  if (omitted > 0 && (head.bytes == 0 || tail.bytes == 0)) {
    auto plain = view_ends(stream, view_style::terminal, max_bytes - middle.size());
    if (const auto gap = plain.text.find(" ...]\n"); gap != std::string::npos)
      plain.text.insert(files::next_line_start(plain.text, gap), middle);
    return plain;
  }
  const auto gap = omitted == 0
                       ? ""
                       : fmt::format("[... {} bytes omitted, from offset {}{} ...]\n{}{}", omitted,
                                     head.bytes, is_alone_in_log ? "" : " or later", middle,
                                     middle.empty() ? "" : "[...]\n");
  // What is folded is left out too, and the log has it.
  return {head.shown.text + gap + tail.shown.text, std::max<std::uint64_t>(omitted, 1),
          head.shown.overwritten_bytes + tail.shown.overwritten_bytes};
}

}  // namespace bulkhead
