#include "features/host/body_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "messages/mcp_http.hpp"

namespace bulkhead {
namespace {

constexpr std::size_t max_echoed_bytes = std::size_t{64} * 1024;

/// These are repeated in replies, which the loop writes.
bool has_long_echo(const json& message) {
  const auto is_long = [](const json& value) {
    return value.is_string() && value.get_ref<const std::string&>().size() > max_echoed_bytes;
  };
  const auto& meta = member(member(message, "params"), "_meta");
  return is_long(member(message, "id")) || is_long(member(meta, "progressToken")) ||
         is_long(member(meta, mcp::revision_key));
}

}  // namespace

parsed_body parse_body(std::string body, const http::header_list& headers) {
  parsed_body made{.bytes = body.size()};
  auto parsed = mcp::parse(mcp::frame_of(std::move(body)));
  if (auto* error = std::get_if<mcp::rpc_error>(&parsed)) {
    made.message = std::move(*error);
    return made;
  }
  auto& value = std::get<json>(parsed);
  if (value.is_array() ? std::any_of(value.begin(), value.end(), has_long_echo)
                       : has_long_echo(value)) {
    made.message = mcp::rpc_error{
        {},
        mcp::error_code::invalid_request,
        fmt::format("An id, a progress token or a protocol version is over the limit of {} bytes.",
                    max_echoed_bytes)};
  } else if (value.is_array()) {
    made.batch.emplace(std::move(value));
  } else {
    made.message = mcp::decode_with_headers(std::move(value), headers);
  }
  return made;
}

void body_parser::add(const exchange_ptr& exchange, continuation then) {
  const auto number = ++orders_taken_;
  orders_.emplace(number, order{exchange, std::move(then)});
  exchange->on_hang_up([this, number] { const auto dropped = orders_.extract(number); });
  if (!is_parsing_) start_next();
}

void body_parser::start_next() {
  if (orders_.empty()) return;
  const auto number = orders_.begin()->first;
  auto& request = orders_.begin()->second.exchange->request;
  is_parsing_ = true;
  background_.run(
      [body = std::move(request.body), headers = request.headers]() mutable {
        return parse_body(std::move(body), headers);
      },
      [this, number](auto outcome) { finish(number, std::move(outcome)); });
}

void body_parser::finish(std::uint64_t number, std::future<parsed_body> outcome) {
  const auto done = orders_.extract(number);
  is_parsing_ = false;
  start_next();
  if (done.empty()) return;
  const auto& [exchange, then] = done.mapped();
  try {
    then(outcome.get());
  } catch (const std::exception&) {
    exchange->respond(http::refusal(500, "The server failed on this request."));
  }
}

}  // namespace bulkhead
