#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "base/time.hpp"
#include "messages/http.hpp"

namespace bulkhead::os {

/// Where a `Location` leads from `base`. Empty unless that is an HTTP URL.
std::optional<http::url> resolve(const http::url& base, const std::string& reference);

/// One HTTP/1.1 connection to one origin, made when it is first needed and kept for the next
/// request. It verifies certificates, uses no proxy, follows no redirect and sends nothing twice.
/// Blocks; for one thread at a time.
class http_client {
 public:
  struct bounds {
    milliseconds time{10'000};
    std::uint64_t max_body_bytes = std::uint64_t{1} << 20;
    std::stop_token stop;
  };

  /// Takes each part of the body as it comes, and returns whether it wants more.
  using body_reader = std::function<bool(const http::response& head, std::string_view part)>;

  explicit http_client(http::url origin) : origin_(std::move(origin)) {}
  http_client(const http_client&) = delete;
  http_client& operator=(const http_client&) = delete;

  /// Without a `reader`, the body is in the response. Throws `std::runtime_error`.
  http::response send(const http::request& request, const bounds& limits,
                      const body_reader& reader = {});

 private:
  http::url origin_;
  std::shared_ptr<void> connections_;  // libcurl's.
};

}  // namespace bulkhead::os
