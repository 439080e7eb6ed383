#pragma once

#include "base/failure.hpp"
#include "messages/http.hpp"

namespace bulkhead {

inline http::response refusal_for(const failure& failed) {
  switch (failed.kind) {
    case error_class::invalid_argument:
      return http::refusal(400, failed.message);
    case error_class::denied:
      return http::refusal(403, failed.message);
    case error_class::not_found:
      return http::refusal(404, failed.message);
    case error_class::conflict:
      return http::refusal(409, failed.message);
    case error_class::quota_exceeded:
      return http::refusal(413, failed.message);
    default:
      return http::refusal(503, failed.message);
  }
}

inline http::response wrong_method(const std::string& allowed) {
  return http::refusal(405, "This takes " + allowed + '.', {{"Allow", allowed}});
}

}  // namespace bulkhead
