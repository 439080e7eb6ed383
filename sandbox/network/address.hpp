#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace bulkhead::os {

/// Of either family. One of IPv4 is held as IPv6 maps it, so it has a single form.
struct ip_address {
  static std::optional<ip_address> parse(const std::string& text);
  static ip_address v4(std::uint32_t number);

  std::string text() const;
  bool is_v4() const;
  /// `prefix_bits` count from the start of `bytes`.
  bool is_within(const ip_address& network, unsigned prefix_bits) const;
  bool is_unspecified() const;
  /// Also the unspecified one, to which a connection stays on the machine.
  bool is_loopback() const;
  /// By its range alone. It may still be one of this machine's own.
  bool is_public() const;

  bool operator==(const ip_address&) const = default;
  bool operator<(const ip_address& other) const { return bytes < other.bytes; }

  std::array<unsigned char, 16> bytes{};
};

inline constexpr unsigned v4_offset_bits = 96;

struct endpoint {
  /// From the bytes of a `sockaddr`. Empty for any other family.
  static std::optional<endpoint> in(std::string_view socket_address);
  static endpoint of_socket(int socket);

  /// The bytes of a `sockaddr`, for a socket of that family.
  std::string for_family(int family) const;
  int family() const { return address.is_v4() ? AF_INET : AF_INET6; }

  ip_address address;
  std::uint16_t port = 0;
};

ip_address loopback_of(int family);

/// `bind` and `connect`, with the bytes of a `sockaddr`.
int bind_to(int socket, const std::string& address);
int connect_to(int socket, const std::string& address);

int socket_option(int socket, int name);

}  // namespace bulkhead::os
