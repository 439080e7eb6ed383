#include "sandbox/network/program/rules.hpp"

#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <numeric>

#include "base/descriptor.hpp"

namespace bulkhead::gate {
namespace {

constexpr milliseconds own_addresses_life{1000};
std::optional<os::ip_address> address_in(const sockaddr* given) {
  if (given == nullptr) return std::nullopt;
  const auto size = given->sa_family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
  const auto found = os::endpoint::in({reinterpret_cast<const char*>(given), size});
  return found ? std::optional{found->address} : std::nullopt;
}

unsigned prefix_bits_of(const os::ip_address& mask) {
  const auto add_ones = [](unsigned sum, unsigned char byte) { return sum + std::popcount(byte); };
  return std::accumulate(mask.bytes.begin() + os::v4_offset_bits / 8, mask.bytes.end(),
                         os::v4_offset_bits, add_ones);
}

}  // namespace

void rules::reload() {
  auto written = given_.hosts;
  lists_.clear();
  for (const auto& path : given_.lists) {
    const auto& list = lists_.emplace_back(os::host_list::in_file(path));
    written.insert(written.end(), list.allowed.begin(), list.allowed.end());
  }
  allows_all_public_ = std::ranges::count(written, os::every_public_host) > 0;
  allowed_ = os::patterns_in(written);
}

bool rules::allows(const os::destination& wanted) {
  if (is_named(wanted)) return true;
  if (!allows_all_public_ || wanted.name == os::ssh_agent_host) return false;
  return wanted.is_named() || is_public(wanted.address);
}

bool rules::allows_address(const os::endpoint& found) {
  return is_named(os::destination::at(found)) || is_public(found.address);
}

bool rules::allows_looking_up(const std::string& name) const {
  return allows_all_public_ ||
         std::ranges::any_of(allowed_, [&](const auto& each) { return each.covers_name(name); });
}

bool rules::is_named(const os::destination& wanted) const {
  return std::ranges::any_of(allowed_, [&](const auto& each) { return each.covers(wanted); });
}

bool rules::is_public(const os::ip_address& address) {
  if (!address.is_public()) return false;
  if (elapsed_since(own_addresses_found_at_) > own_addresses_life) find_own_addresses();
  return std::ranges::none_of(own_addresses_, [&](const range& own) {
    return address.is_within(own.address, own.prefix_bits);
  });
}

void rules::find_own_addresses() {
  ifaddrs* first = nullptr;
  os::checked(::getifaddrs(&first), "getifaddrs");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> all{first, ::freeifaddrs};
  own_addresses_.clear();
  for (const auto* each = first; each != nullptr; each = each->ifa_next) {
    const auto address = address_in(each->ifa_addr);
    if (!address) continue;
    // On the loopback interface, the machine answers for a whole range of IPv4.
    const auto mask = address->is_v4() && (each->ifa_flags & IFF_LOOPBACK) != 0
                          ? address_in(each->ifa_netmask)
                          : std::nullopt;
    own_addresses_.push_back({*address, mask ? prefix_bits_of(*mask) : 128});
  }
  own_addresses_found_at_ = steady_clock::now();
}

bool rules::was_refused_by_user(const os::destination& wanted) const {
  return std::ranges::any_of(lists_, [&](const os::host_list& list) {
    return std::ranges::any_of(os::patterns_in(list.refused),
                               [&](const auto& each) { return each.covers(wanted); });
  });
}

std::string rules::last_unanswered(const std::string& label) const {
  for (const auto& list : lists_) {
    if (list.unanswered.starts_with(label + ' ')) return list.unanswered;
  }
  return {};
}

std::vector<credential> rules::credentials_for(const os::destination& wanted, bool has_tls) const {
  const auto is_meant = [&](const os::host_pattern& pattern) {
    return pattern.covers(wanted) && (has_tls || (pattern.port() && wanted.port != os::https_port));
  };
  std::vector<credential> found;
  for (const auto& each : given_.credentials) {
    if (std::ranges::any_of(os::patterns_in(each.hosts), is_meant)) found.push_back(each);
  }
  return found;
}

}  // namespace bulkhead::gate
