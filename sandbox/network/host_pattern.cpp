#include "sandbox/network/host_pattern.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

#include "base/ascii.hpp"

namespace bulkhead::os {
namespace {

constexpr std::size_t max_name_bytes = 253;
constexpr auto npos = std::string::npos;

[[noreturn]] void refuse(const std::string& problem) {
  throw std::invalid_argument{problem};
}

std::optional<unsigned> number_in(std::string_view text, unsigned highest) {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number > highest) return std::nullopt;
  return number;
}

std::string joined_to_port(const std::string& text, std::uint16_t port) {
  return (text.find(':') == npos ? text : '[' + text + ']') + ':' + std::to_string(port);
}

}  // namespace

bool is_host_name(std::string_view name) {
  return !name.empty() && name.size() <= max_name_bytes && !name.starts_with('.') &&
         !name.starts_with('-') && !name.ends_with('.') && name.find("..") == npos &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == npos &&
         name.find_first_not_of("0123456789.") != npos;
}

destination destination::at(const endpoint& given) {
  return {given.address.is_loopback() ? std::string{localhost} : "", given.address, given.port};
}

std::string destination::with_port() const {
  return joined_to_port(without_port(), port);
}

host_pattern::host_pattern(std::string_view written) {
  auto text = ascii::lowered(ascii::trimmed(written));
  if (text.find("://") != npos) refuse("is a URL. Give only its host, as in example.org");
  const auto colon = text.rfind(':');
  const bool is_bracketed = text.starts_with('[');
  if (colon != npos && (is_bracketed ? text[colon - 1] == ']' : text.find(':') == colon)) {
    const auto port = number_in(std::string_view{text}.substr(colon + 1), UINT16_MAX).value_or(0);
    if (port == 0) refuse("must have a port from 1 to 65535 after its colon");
    port_ = static_cast<std::uint16_t>(port);
    text.resize(colon);
  }
  if (is_bracketed && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  read_host(text);
  if (name_ == localhost && !port_) refuse("needs the port of one service, as in localhost:5432");
  if (name_ == ssh_agent_host && port_) refuse("stands for your ssh agent, which has no port");
}

void host_pattern::read_host(const std::string& written) {
  const auto slash = written.find('/');
  if (const auto address = ip_address::parse(written.substr(0, slash))) {
    network_ = *address;
    if (slash == npos) {
      if (address->is_loopback()) name_ = localhost;
      return;
    }
    const auto offset = address->is_v4() ? v4_offset_bits : 0;
    const auto bits = number_in(std::string_view{written}.substr(slash + 1), 128 - offset);
    if (!bits) refuse("is no range of addresses, such as 10.0.0.0/8");
    prefix_bits_ = *bits + offset;
    return;
  }
  if (written == every_public_host) refuse("would be every host. For that, set `network = true`");
  const bool is_wild = written.starts_with("*.");
  name_ = written.substr(is_wild ? 1 : 0);
  if (name_.ends_with('.')) name_.pop_back();
  if (std::ranges::any_of(name_, [](unsigned char each) { return each > 127; }))
    refuse("is not in ASCII. Give the form that starts with xn--");
  if (name_.empty() || !is_host_name(std::string_view{name_}.substr(is_wild ? 1 : 0)))
    refuse("is no host, such as example.org, *.example.org:443 or 10.0.0.0/8");
}

std::string host_pattern::text() const {
  auto text = name_.empty() ? network_.text() : name_.starts_with('.') ? '*' + name_ : name_;
  if (prefix_bits_ < 128)
    text += '/' + std::to_string(prefix_bits_ - (network_.is_v4() ? v4_offset_bits : 0));
  return port_ ? joined_to_port(text, *port_) : text;
}

bool host_pattern::covers(const destination& wanted) const {
  if (port_ && *port_ != wanted.port) return false;
  if (!wanted.name.empty()) return covers_name(wanted.name);
  return name_.empty() && wanted.address.is_v4() == network_.is_v4() &&
         wanted.address.is_within(network_, prefix_bits_);
}

bool host_pattern::covers_part_of(const host_pattern& other) const {
  return covers({other.name_, other.network_, other.port_.value_or(port_.value_or(0))});
}

bool host_pattern::covers_name(std::string_view name) const {
  return name_.starts_with('.') ? name.ends_with(name_) : name == name_;
}

std::vector<host_pattern> patterns_in(const std::vector<std::string>& written) {
  std::vector<host_pattern> patterns;
  for (const auto& each : written) try {
      patterns.emplace_back(each);
    } catch (const std::invalid_argument&) {
      // It allows nothing.
    }
  return patterns;
}

}  // namespace bulkhead::os
