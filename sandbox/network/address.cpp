#include "sandbox/network/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cstring>

#include "base/descriptor.hpp"

namespace bulkhead::os {
namespace {

struct range {
  const char* start;
  unsigned prefix_bits;
};

/// Besides the private ranges, a cloud's services for its own machines. Azure has one address.
constexpr std::array closed_v4{
    range{"0.0.0.0", 8},     range{"10.0.0.0", 8},       range{"100.64.0.0", 10},
    range{"127.0.0.0", 8},   range{"168.63.129.16", 32}, range{"169.254.0.0", 16},
    range{"172.16.0.0", 12}, range{"192.0.0.0", 24},     range{"192.168.0.0", 16},
    range{"198.18.0.0", 15}, range{"224.0.0.0", 3}};

constexpr range global_v6{"2000::", 3};
constexpr range translated_v4{"64:ff9b::", 96};
/// Teredo and 6to4, each a tunnel to any address of IPv4.
constexpr std::array tunnels{range{"2001::", 32}, range{"2002::", 16}};

bool is_in(const ip_address& address, const range& given) {
  const auto start = ip_address::parse(given.start).value();
  return address.is_within(start, given.prefix_bits + (start.is_v4() ? v4_offset_bits : 0));
}

std::uint32_t last_four_bytes(const ip_address& address) {
  std::uint32_t number = 0;
  std::memcpy(&number, &address.bytes[12], sizeof number);
  return ntohl(number);
}

template <class Address>
Address as(std::string_view bytes) {
  Address address{};
  std::memcpy(&address, bytes.data(), std::min(bytes.size(), sizeof address));
  return address;
}

template <class Address>
std::string bytes_of(const Address& address) {
  return {reinterpret_cast<const char*>(&address), sizeof address};
}

}  // namespace

std::optional<ip_address> ip_address::parse(const std::string& text) {
  if (in_addr old{}; ::inet_pton(AF_INET, text.c_str(), &old) == 1) return v4(ntohl(old.s_addr));
  ip_address wide;
  if (::inet_pton(AF_INET6, text.c_str(), wide.bytes.data()) == 1) return wide;
  return std::nullopt;
}

ip_address ip_address::v4(std::uint32_t number) {
  ip_address address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF}};
  number = htonl(number);
  std::memcpy(&address.bytes[12], &number, sizeof number);
  return address;
}

std::string ip_address::text() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_v4() ? ::inet_ntop(AF_INET, &bytes[12], text.data(), text.size())
                 : ::inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
}

bool ip_address::is_v4() const {
  return is_within(v4(0), v4_offset_bits);
}

bool ip_address::is_within(const ip_address& network, unsigned prefix_bits) const {
  const auto whole = prefix_bits / 8;
  const auto rest = prefix_bits % 8;
  return std::equal(bytes.begin(), bytes.begin() + whole, network.bytes.begin()) &&
         (rest == 0 || (bytes.at(whole) ^ network.bytes.at(whole)) >> (8 - rest) == 0);
}

bool ip_address::is_unspecified() const {
  return *this == ip_address{} || *this == v4(0);
}

bool ip_address::is_loopback() const {
  return is_unspecified() || *this == loopback_of(AF_INET6) ||
         is_within(loopback_of(AF_INET), v4_offset_bits + 8);
}

bool ip_address::is_public() const {
  const auto holds_it = [&](const range& each) { return is_in(*this, each); };
  if (is_v4()) return std::ranges::none_of(closed_v4, holds_it);
  if (holds_it(translated_v4)) return v4(last_four_bytes(*this)).is_public();
  return holds_it(global_v6) && std::ranges::none_of(tunnels, holds_it);
}

std::optional<endpoint> endpoint::in(std::string_view socket_address) {
  const auto old = as<sockaddr_in>(socket_address);
  endpoint found{ip_address::v4(ntohl(old.sin_addr.s_addr)), ntohs(old.sin_port)};
  if (old.sin_family == AF_INET) return found;
  if (old.sin_family != AF_INET6) return std::nullopt;
  std::ranges::copy(as<sockaddr_in6>(socket_address).sin6_addr.s6_addr,
                    found.address.bytes.begin());
  return found;
}

endpoint endpoint::of_socket(int socket) {
  sockaddr_in6 own{};
  socklen_t size = sizeof own;
  checked(::getsockname(socket, reinterpret_cast<sockaddr*>(&own), &size), "getsockname");
  return in(bytes_of(own)).value_or(endpoint{});
}

std::string endpoint::for_family(int family) const {
  if (family == AF_INET)
    return bytes_of(sockaddr_in{AF_INET, htons(port), {htonl(last_four_bytes(address))}});
  sockaddr_in6 wide{AF_INET6, htons(port)};
  std::ranges::copy(address.bytes, wide.sin6_addr.s6_addr);
  return bytes_of(wide);
}

ip_address loopback_of(int family) {
  return family == AF_INET ? ip_address::v4(INADDR_LOOPBACK)
                           : ip_address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}};
}

int bind_to(int socket, const std::string& address) {
  return ::bind(socket, reinterpret_cast<const sockaddr*>(address.data()),
                static_cast<socklen_t>(address.size()));
}

int connect_to(int socket, const std::string& address) {
  return ::connect(socket, reinterpret_cast<const sockaddr*>(address.data()),
                   static_cast<socklen_t>(address.size()));
}

int socket_option(int socket, int name) {
  int value = 0;
  socklen_t size = sizeof value;
  checked(::getsockopt(socket, SOL_SOCKET, name, &value, &size), "getsockopt");
  return value;
}

}  // namespace bulkhead::os
