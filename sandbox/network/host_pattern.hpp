#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandbox/network/address.hpp"

namespace bulkhead::os {

/// Every address of the machine's own loopback goes by this name.
inline constexpr std::string_view localhost = "localhost";
/// The user's ssh agent is allowed, asked for and refused as a host of this name would be.
inline constexpr std::string_view ssh_agent_host = "ssh-agent";
/// The pattern for which `network = true` stands.
inline constexpr const char* every_public_host = "*";

inline constexpr std::uint16_t http_port = 80;
inline constexpr std::uint16_t https_port = 443;

/// Whether it is in lower case, and has only what a host's name may have.
bool is_host_name(std::string_view name);

/// Where a command wants to connect.
struct destination {
  static destination at(const endpoint& given);

  /// The name, or else the address.
  std::string without_port() const { return name.empty() ? address.text() : name; }
  /// As in `example.org:443` or `[2001:db8::1]:443`.
  std::string with_port() const;
  /// As results show it. A name says enough by itself, and an address does not.
  std::string label() const { return is_named() || port == 0 ? name : with_port(); }
  bool is_named() const { return !name.empty() && name != localhost; }

  std::string name;  // Empty for an address that is not of the loopback.
  ip_address address;
  std::uint16_t port = 0;
};

/// A name, `*.` and a name, an address or a range such as `10.0.0.0/8`, and perhaps a port.
class host_pattern {
 public:
  /// Throws `std::invalid_argument`, whose text follows what was written.
  explicit host_pattern(std::string_view written);

  /// The one way to write it.
  std::string text() const;

  bool covers(const destination& wanted) const;
  /// Whether it covers some of what the other does, short of a wider pattern or range.
  bool covers_part_of(const host_pattern& other) const;
  /// On some port.
  bool covers_name(std::string_view name) const;
  std::optional<std::uint16_t> port() const { return port_; }

 private:
  void read_host(const std::string& written);

  std::string name_;  // For `*.example.org` it is `.example.org`, and for an address it is empty.
  ip_address network_;
  unsigned prefix_bits_ = 128;
  std::optional<std::uint16_t> port_;
};

/// Leaves out what is no pattern, such as `every_public_host`.
std::vector<host_pattern> patterns_in(const std::vector<std::string>& written);

}  // namespace bulkhead::os
