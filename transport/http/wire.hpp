#pragma once

/// What those who read and write HTTP on a socket have in common.

#include "base/sizes.hpp"
#include "base/time.hpp"
#include "messages/http.hpp"

namespace bulkhead {

/// Each byte that moves buys this much more time, so a peer must keep up 16 kB a second.
inline constexpr std::chrono::microseconds time_per_byte{62};
/// Closing with input unread would reset the connection, and might lose the response.
inline constexpr milliseconds lingering_time{2000};
inline constexpr std::uint32_t max_head_bytes = 64 * kib;

/// A request's or a response's first line and headers, with the empty line after them.
std::string head_text(std::string_view first_line, const http::header_list& headers);

/// Takes a response's head off the front of `bytes`. Empty if they hold only the start of one.
/// Throws `std::runtime_error` if it is not one.
std::optional<http::response> take_response_head(std::string& bytes);
std::string response_head_text(const http::response& head);

}  // namespace bulkhead
