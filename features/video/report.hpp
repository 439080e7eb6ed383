#pragma once

/// How the hub shows a result: a page at a time, with its artifacts and where it came from.

#include "features/video/inputs.hpp"
#include "features/video/staging.hpp"

namespace bulkhead::video {

inline constexpr std::size_t images_on_a_page = 8;

json report_fields();

/// `result` is the worker's. It reads the page's images, so it blocks.
tool_result report_result(json result, const checked_order& work, const staging& folder,
                          std::size_t offset, const workspace& place, const std::stop_token& stop);

tool_result report_unfinished(const job& working, const std::string& step);

}  // namespace bulkhead::video
