#pragma once

#include <string>
#include <vector>

namespace bulkhead::os {

inline constexpr std::size_t max_links = 40;  // As in the kernel.

/// How an absolute path is reached, whether or not it exists.
struct link_route {
  explicit link_route(std::string path);

  bool is_loop() const { return links.size() > max_links; }

  std::vector<std::string> links;  // Each that is followed, in order.
  std::string end = "/";           // Free of links.
};

}  // namespace bulkhead::os
