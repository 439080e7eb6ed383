#include "messages/http.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>

namespace bulkhead::http {
namespace {

bool same_letters(std::string_view a, std::string_view b) {
  return a.size() == b.size() && ::strncasecmp(a.data(), b.data(), a.size()) == 0;
}

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string{text}, std::locale::classic());
}

}  // namespace

std::optional<authority> authority::parse(std::string_view text) {
  authority parsed;
  const bool has_brackets = text.starts_with('[');
  if (const auto colon = text.find(':', has_brackets ? text.find(']') : 0);
      colon != std::string_view::npos) {
    const auto [end, error] =
        std::from_chars(text.begin() + colon + 1, text.end(), parsed.port.emplace());
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    text = text.substr(0, colon);
  }
  if (has_brackets && !text.ends_with(']')) return std::nullopt;
  parsed.host = lower_case(has_brackets ? text.substr(1, text.size() - 2) : text);
  const bool is_valid =
      has_brackets ? parsed.is_numeric()
                   : parsed.host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") ==
                         std::string::npos;
  return is_valid && !parsed.host.empty() ? std::optional{parsed} : std::nullopt;
}

std::string authority::text() const {
  const auto name = host.find(':') == std::string::npos ? host : '[' + host + ']';
  return port ? fmt::format("{}:{}", name, *port) : name;
}

bool authority::is_loopback() const {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_numeric());
}

bool authority::is_numeric() const {
  in6_addr room{};
  return ::inet_pton(AF_INET, host.c_str(), &room) == 1 ||
         ::inet_pton(AF_INET6, host.c_str(), &room) == 1;
}

std::optional<url> url::parse(std::string_view text) {
  const auto scheme = text.substr(0, text.find("://"));
  const bool is_secure = same_letters(scheme, "https");
  const auto is_unfit = [](unsigned char byte) {
    return byte <= ' ' || byte >= 127 || byte == '#';
  };
  if (scheme == text || (!is_secure && !same_letters(scheme, "http")) ||
      std::any_of(text.begin(), text.end(), is_unfit)) {
    return std::nullopt;
  }
  text.remove_prefix(scheme.size() + 3);
  const auto written = text.substr(0, text.find_first_of("/?"));
  auto where = authority::parse(written);
  if (!where) return std::nullopt;
  if (where->port == (is_secure ? 443 : 80)) where->port.reset();
  text.remove_prefix(written.size());
  return url{is_secure, *where, (text.starts_with('/') ? "" : "/") + std::string{text}};
}

std::string url::origin() const {
  return (is_secure ? "https://" : "http://") + authority.text();
}

std::optional<std::string_view> header_list::get(std::string_view name) const {
  for (const auto& [key, value] : *this) {
    if (same_letters(key, name)) return value;
  }
  return std::nullopt;
}

std::string header_list::media_type() const {
  const auto value = get("Content-Type").value_or("");
  return lower_case(value.substr(0, value.find_first_of("; \t")));
}

std::string_view header_list::bearer_token() const {
  constexpr std::string_view scheme = "Bearer ";
  const auto value = get("Authorization").value_or("");
  if (!same_letters(value.substr(0, scheme.size()), scheme)) return {};
  return value.substr(std::min(value.find_first_not_of(' ', scheme.size()), value.size()));
}

response json_response(unsigned status, std::string body) {
  return {status, {{"Content-Type", "application/json"}}, std::move(body)};
}

response refusal(unsigned status, std::string_view message, header_list headers) {
  constexpr int invalid_request = -32600;
  auto refused = json_response(
      status,
      to_line({{"jsonrpc", "2.0"}, {"error", {{"code", invalid_request}, {"message", message}}}}));
  refused.headers.insert(refused.headers.end(), headers.begin(), headers.end());
  return refused;
}

}  // namespace bulkhead::http
