#include "sandbox/network/program/ssh_agent.hpp"

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/endian/conversion.hpp>

namespace bulkhead::gate {
namespace {

/// The agent's protocol, and RFC 4252 for what a login signs.
constexpr char failure = 5;
constexpr char success = 6;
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

/// What OpenSSH tells an agent of the server. The agent verifies the signature.
struct session {
  std::string id;
  std::string signature;
};

std::optional<session> binding_in(std::string_view request) {
  if (take_string(request) != "session-bind@openssh.com") return std::nullopt;
  take_string(request);  // The server's key.
  return session{std::string{take_string(request)}, std::string{take_string(request)}};
}

/// Empty unless it is a login that is to be signed.
std::string_view session_to_log_in_to(std::string_view request) {
  take_string(request);  // The user's key.
  auto to_sign = take_string(request);
  const auto id = take_string(to_sign);
  return to_sign.starts_with(login_request) ? id : "";
}

template <class Stream>
task<std::string> read_message(Stream& from) {
  std::uint32_t size = 0;
  co_await asio::async_read(from, asio::buffer(&size, sizeof size), or_throw);
  if (size == 0 || ntohl(size) > max_message_bytes)
    throw gate_failure{"A message to or from the ssh agent is empty, or has over " +
                       std::to_string(max_message_bytes >> 10) + " KiB."};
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

task<> relay_to_agent(stream& command, std::string agents_socket, session_check is_allowed) {
  asio::local::stream_protocol::socket agent{command.get_executor()};
  const asio::local::stream_protocol::endpoint place{agents_socket};
  if (const auto [error] = co_await agent.async_connect(place, or_error); error)
    throw gate_failure{"The user's ssh agent does not answer: " + error.message() + '.'};
  for (session bound;;) {
    const auto request = co_await read_message(command);
    const auto rest = std::string_view{request}.substr(1);
    const auto binding = request[0] == extension ? binding_in(rest) : std::nullopt;
    if (request[0] == sign && (bound.id.empty() || session_to_log_in_to(rest) != bound.id ||
                               !is_allowed(bound.signature))) {
      throw gate_failure{
          "The agent signs only a login to an allowed host, with no jump host in between. Ssh and "
          "the agent must be of OpenSSH 8.9 or later."};
    }
    std::string reply(1, failure);
    if (request[0] == list_keys || request[0] == sign || binding) {
      co_await write_message(agent, request);
      reply = co_await read_message(agent);
    }
    if (binding) bound = reply[0] == success && !binding->signature.empty() ? *binding : session{};
    co_await write_message(command, std::move(reply));
  }
}

}  // namespace bulkhead::gate
