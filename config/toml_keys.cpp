#include "config/toml_keys.hpp"

#include <fmt/format.h>

#include "base/lines.hpp"
#include "config/settings.hpp"

namespace bulkhead {

void refuse_endless_keys(std::string_view text, const std::filesystem::path& file) {
  constexpr std::size_t max_key_parts = 10'000;
  std::size_t dots = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ',' || text[at] == '\n') dots = 0;
    if (text[at] != '.' || ++dots < max_key_parts) continue;
    throw settings_error{fmt::format("{}:{}: a key may have {} parts at most", file.string(),
                                     files::count_line_ends(text.substr(0, at)) + 1,
                                     max_key_parts)};
  }
}

}  // namespace bulkhead
