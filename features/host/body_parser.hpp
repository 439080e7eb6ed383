#pragma once

#include <map>

#include "base/offloader.hpp"
#include "messages/mcp.hpp"
#include "transport/http/exchange.hpp"

namespace bulkhead {

struct parsed_body {
  mcp::message message = mcp::ignorable{};
  std::optional<json> batch;  // In place of the message.
  std::size_t bytes = 0;
};

parsed_body parse_body(std::string body, const http::header_list& headers);

/// Parses one tenant's large bodies off the loop. It takes one at a time, so tenants have their
/// turns at the threads however many bodies each has sent. For the loop's thread only.
class body_parser {
 public:
  using continuation = std::function<void(parsed_body)>;

  body_parser(os::event_loop& loop, os::worker_pool& threads) : background_(loop, threads) {}
  body_parser(const body_parser&) = delete;
  body_parser& operator=(const body_parser&) = delete;

  /// Takes the exchange's body. `then` is dropped if the client hangs up first. The exchange must
  /// keep this parser alive.
  void add(const exchange_ptr& exchange, continuation then);

 private:
  struct order {
    exchange_ptr exchange;
    continuation then;
  };

  void start_next();
  void finish(std::uint64_t number, std::future<parsed_body> outcome);

  os::offloader background_;
  std::uint64_t orders_taken_ = 0;
  std::map<std::uint64_t, order> orders_;
  bool is_parsing_ = false;
};

}  // namespace bulkhead
