#pragma once

#include "features/video/hub.hpp"
#include "features/video/order.hpp"

namespace bulkhead::video {

struct request {
  video::order order;
  std::string approval_id;
  std::size_t offset;
  milliseconds wait;
};

/// Answers with an earlier result if there is one. Otherwise it joins or starts the job that makes
/// it, and follows that until it ends or the wait does.
call_plan plan_work(const std::string& tool, request asked, const workspace& place,
                    const hub_context& context);

}  // namespace bulkhead::video
