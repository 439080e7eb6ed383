#include "transport/http/wire.hpp"

#include <fmt/format.h>

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

namespace bulkhead {

namespace beast = boost::beast;

std::string head_text(std::string_view first_line, const http::header_list& headers) {
  auto text = fmt::format("{}\r\n", first_line);
  for (const auto& [name, value] : headers) text += fmt::format("{}: {}\r\n", name, value);
  return text + "\r\n";
}

std::optional<http::response> take_response_head(std::string& bytes) {
  beast::http::response_parser<beast::http::empty_body> parser;
  parser.header_limit(max_head_bytes);
  parser.body_limit(std::numeric_limits<std::uint64_t>::max());
  beast::error_code error;
  const auto size = parser.put(boost::asio::buffer(bytes), error);
  if (error == beast::http::error::need_more && bytes.size() <= max_head_bytes) return std::nullopt;
  if (error) throw std::runtime_error{error.message()};
  bytes.erase(0, size);
  http::response head{parser.get().result_int()};
  for (const auto& field : parser.get())
    head.headers.emplace_back(field.name_string(), field.value());
  return head;
}

std::string response_head_text(const http::response& head) {
  const std::string_view reason =
      beast::http::obsolete_reason(static_cast<beast::http::status>(head.status));
  return head_text(fmt::format("HTTP/1.1 {} {}", head.status, reason), head.headers);
}

}  // namespace bulkhead
