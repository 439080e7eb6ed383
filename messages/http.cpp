#include "messages/http.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/url/grammar.hpp>
#include <boost/url/ipv4_address.hpp>
#include <boost/url/ipv6_address.hpp>
#include <boost/url/pct_string_view.hpp>

namespace bulkhead::http {
namespace {

namespace grammar = boost::urls::grammar;
using grammar::delim_rule, grammar::lut_chars, grammar::optional_rule, grammar::squelch,
    grammar::token_rule, grammar::tuple_rule;

// Boost 1.81's ready-made rules refuse the name 127.0.0.1.nip.io and the path /a[1].mp4, and read
// the port 100000 as 34464.
constexpr auto in_brackets_rule =
    tuple_rule(squelch(delim_rule('[')), token_rule(lut_chars{grammar::hexdig_chars} + ":."),
               squelch(delim_rule(']')));
constexpr auto authority_rule = tuple_rule(
    grammar::variant_rule(in_brackets_rule, token_rule(lut_chars{grammar::alnum_chars} + ".-_")),
    optional_rule(tuple_rule(squelch(delim_rule(':')), grammar::unsigned_rule<std::uint16_t>{})));
constexpr auto url_rule =
    tuple_rule(token_rule(grammar::alpha_chars), squelch(grammar::literal_rule("://")),
               token_rule(lut_chars{grammar::vchars} - "/?#"),
               optional_rule(token_rule(lut_chars{grammar::vchars} - '#')));

bool same_letters(std::string_view a, std::string_view b) {
  return a.size() == b.size() && ::strncasecmp(a.data(), b.data(), a.size()) == 0;
}

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string{text}, std::locale::classic());
}

}  // namespace

std::optional<authority> authority::parse(std::string_view text) {
  const auto parts = grammar::parse(text, authority_rule);
  if (!parts) return std::nullopt;
  const auto& [host, port] = *parts;
  authority parsed{lower_case(visit([](std::string_view each) { return each; }, host))};
  if (port) parsed.port = *port;
  const bool has_brackets = host.index() == 0;
  return !has_brackets || parsed.is_numeric() ? std::optional{parsed} : std::nullopt;
}

std::string authority::text() const {
  const auto name = host.find(':') == std::string::npos ? host : '[' + host + ']';
  return port ? fmt::format("{}:{}", name, *port) : name;
}

bool authority::is_loopback() const {
  return host == "localhost" || host == "::1" || (host.starts_with("127.") && is_numeric());
}

bool authority::is_numeric() const {
  return boost::urls::parse_ipv4_address(host) || boost::urls::parse_ipv6_address(host);
}

std::optional<url> url::parse(std::string_view text) {
  const auto parts = grammar::parse(text, url_rule);
  if (!parts) return std::nullopt;
  const auto& [scheme, written, rest] = *parts;
  const bool is_secure = same_letters(scheme, "https");
  auto where = authority::parse(written);
  if (!where || (!is_secure && !same_letters(scheme, "http"))) return std::nullopt;
  if (where->port == (is_secure ? 443 : 80)) where->port.reset();
  const std::string target{rest.value_or("")};
  return url{is_secure, *where, target.starts_with('/') ? target : '/' + target};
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

std::optional<std::string_view> request::query(std::string_view name) const {
  for (auto rest = std::string_view{target}.substr(path().size()); !rest.empty();) {
    const auto pair = rest.substr(1, rest.find('&', 1) - 1);
    if (pair.starts_with(name) && pair.substr(name.size()).starts_with('='))
      return pair.substr(name.size() + 1);
    rest.remove_prefix(pair.size() + 1);
  }
  return std::nullopt;
}

std::optional<std::string> percent_decoded(std::string_view text) {
  const auto encoded = boost::urls::make_pct_string_view(text);
  return encoded ? std::optional{encoded->decode()} : std::nullopt;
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
