#include "tools/files/search/needle.hpp"

#include <strings.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <vector>

namespace bulkhead::files {
namespace {

using lanes = char __attribute__((vector_size(16)));
constexpr char case_bit = 0x20;

/// Roughly, in source code and prose. Other bytes are rarer than all of these.
constexpr std::string_view commonest_first = " et_aisnrocldpumf,()*/.h;g0-=b:vyx1w\tk";

lanes folded(const char* bytes) {
  lanes loaded;
  std::memcpy(&loaded, bytes, sizeof loaded);
  return loaded | case_bit;
}

bool is_zero(auto hits) {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(hits);
  return (halves[0] | halves[1]) == 0;
}

}  // namespace

needle::needle(std::string text) : text_(std::move(text)) {
  std::vector<std::size_t> places(text_.size());
  std::iota(places.begin(), places.end(), 0);
  std::partial_sort_copy(places.begin(), places.end(), rarest_.begin(), rarest_.end(),
                         [&](std::size_t a, std::size_t b) {
                           return commonest_first.find(text_[a]) > commonest_first.find(text_[b]);
                         });
}

std::size_t needle::find_in(std::string_view haystack, std::size_t from) const {
  if (haystack.size() < text_.size()) return std::string_view::npos;
  const char* bytes = haystack.data();
  const auto end = haystack.size() - text_.size() + 1;
  const auto first = rarest_[0];
  const auto second = rarest_[1];
  const auto first_byte = static_cast<char>(text_[first] | case_bit);
  const auto second_byte = static_cast<char>(text_[second] | case_bit);

  const auto hits_at = [&](std::size_t place) {
    return (folded(bytes + place + first) == first_byte) &
           (folded(bytes + place + second) == second_byte);
  };

  constexpr auto width = sizeof(lanes);
  auto at = from;
  for (; at + 4 * width <= end; at += 4 * width) {
    const std::array hits{hits_at(at), hits_at(at + width), hits_at(at + 2 * width),
                          hits_at(at + 3 * width)};
    if (is_zero(hits[0] | hits[1] | hits[2] | hits[3])) continue;
    for (auto place = at; const auto& each : hits) {
      for (std::size_t lane = 0; !is_zero(each) && lane < width; ++lane) {
        if (each[lane] != 0 && is_at(bytes + place + lane)) return place + lane;
      }
      place += width;
    }
  }
  for (; at < end; ++at) {
    if ((bytes[at + first] | case_bit) == first_byte && is_at(bytes + at)) return at;
  }
  return std::string_view::npos;
}

bool needle::is_at(const char* place) const {
  return ::strncasecmp(place, text_.c_str(), text_.size()) == 0;
}

}  // namespace bulkhead::files
