#pragma once

#include "base/secret_mask.hpp"

namespace bulkhead::files {

/// As much of a secret as lies in a window, counted from the window's start.
struct secret_part : os::secret_mask::span {
  bool began_earlier = false;
};

/// A secret may reach out of `window`, into the text `before` and `after` it.
std::vector<secret_part> secrets_within(std::string_view before, std::string_view window,
                                        std::string_view after, const os::secret_mask& secrets);

}  // namespace bulkhead::files
