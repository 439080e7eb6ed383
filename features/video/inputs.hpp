#pragma once

#include "features/video/hub.hpp"
#include "features/video/order.hpp"

namespace bulkhead::video {

/// An order whose inputs exist and whose programs are pinned.
struct checked_order {
  video::order order;
  std::vector<std::string> visible;  // All that its sandbox shows, beside the staging folder.
  json provenance;
  std::string key;  // The same for the same work on the same files with the same programs.
};

/// `written` has the caller's paths. Blocks, and throws `failure` or `std::system_error`.
checked_order check_inputs(order written, const workspace& place, const hub_context& context);

}  // namespace bulkhead::video
