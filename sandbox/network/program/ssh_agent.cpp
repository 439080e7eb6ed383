#include "sandbox/network/program/ssh_agent.hpp"

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/endian/conversion.hpp>

namespace bulkhead::gate {
namespace {

/// The agent's protocol, and RFC 4252 for what a login signs.
constexpr char failure = 5;
constexpr char list_keys = 11;
constexpr char sign = 13;
constexpr char extension = 27;
constexpr char login_request = 50;
constexpr std::uint32_t max_message_bytes = 256 << 10;

/// Takes a field that starts with its length.
std::string_view take_string(std::string_view& rest) {
  if (rest.size() < 4) return rest = {};
  const auto size =
      boost::endian::load_big_u32(reinterpret_cast<const unsigned char*>(rest.data()));
  const auto field = rest.substr(4, size);
  rest.remove_prefix(4 + field.size());
  return field;
}

bool is_login(std::string_view request) {
  take_string(request);  // The key.
  auto to_sign = take_string(request);
  take_string(to_sign);  // The session.
  return to_sign.starts_with(login_request);
}

template <class Stream>
task<std::string> read_message(Stream& from) {
  std::uint32_t size = 0;
  co_await asio::async_read(from, asio::buffer(&size, sizeof size), or_throw);
  if (size == 0 || ntohl(size) > max_message_bytes) throw std::length_error{"agent"};
  std::string message(ntohl(size), '\0');
  co_await asio::async_read(from, asio::buffer(message), or_throw);
  co_return message;
}

template <class Stream>
task<> write_message(Stream& to, std::string message) {
  const auto size = htonl(static_cast<std::uint32_t>(message.size()));
  message.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  co_await asio::async_write(to, asio::buffer(message), or_throw);
}

}  // namespace

task<> relay_to_agent(stream& command, std::string agents_socket, std::function<bool()> may_sign) {
  asio::local::stream_protocol::socket agent{command.get_executor()};
  const asio::local::stream_protocol::endpoint place{agents_socket};
  if (const auto [error] = co_await agent.async_connect(place, or_error); error)
    throw gate_failure{"The user's ssh agent does not answer: " + error.message() + '.'};
  for (;;) {
    const auto request = co_await read_message(command);
    auto rest = std::string_view{request}.substr(1);
    const bool is_binding =
        request[0] == extension && take_string(rest) == "session-bind@openssh.com";
    if (is_binding && request.back() != 0) co_return;  // It is being forwarded.
    std::string reply(1, failure);
    if (request[0] == list_keys || is_binding ||
        (request[0] == sign && is_login(rest) && may_sign())) {
      co_await write_message(agent, request);
      reply = co_await read_message(agent);
    }
    co_await write_message(command, std::move(reply));
  }
}

}  // namespace bulkhead::gate
