#include "tools/files/text/secret_window.hpp"

#include <algorithm>

namespace bulkhead::files {

std::vector<secret_part> secrets_within(std::string_view before, std::string_view window,
                                        std::string_view after, const os::secret_mask& secrets) {
  const auto found = before.empty() && after.empty()
                         ? secrets.find(window)
                         : secrets.find(std::string{before}.append(window).append(after));
  std::vector<secret_part> parts;
  for (const auto& secret : found) {
    const auto begin = std::max(secret.offset, before.size());
    const auto end = std::min(secret.end(), before.size() + window.size());
    if (begin < end) parts.push_back({{begin - before.size(), end - begin}, secret.offset < begin});
  }
  return parts;
}

}  // namespace bulkhead::files
