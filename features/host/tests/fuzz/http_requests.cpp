// What a host reads of a request once Beast has framed it, and of a preview's answer.
#include <fmt/format.h>

#include "base/base64.hpp"
#include "features/host/api/transfers.hpp"
#include "features/host/body_parser.hpp"
#include "features/host/oauth/jwt.hpp"
#include "features/host/previews/previews.hpp"
#include "messages/mcp_http.hpp"
#include "tests/fuzz/input.hpp"
#include "transport/http/wire.hpp"

using namespace bulkhead;

namespace {

void check_addresses(fuzz_input input) {
  static const auto domain = http::url::parse("https://example.org").value();
  const auto written = input.rest();
  if (const auto url = http::url::parse(written)) {
    assert(http::url::parse(url->text()) == url);
    assert(url->text().find_first_of(" \r\n") == std::string::npos);
  }
  const auto host = http::authority::parse(written);
  assert(!host || http::authority::parse(host->text()) == host);
  if (const auto preview = preview_address::in(written, domain))
    assert(http::url::parse(preview->origin(domain)).value().authority.host == host.value().host);

  const http::request request{.target = std::string{written}};
  const auto key = request.query("key").value_or("");
  assert(key.find('&') == std::string_view::npos);
  assert(http::percent_decoded(key).value_or("").size() <= key.size());
}

void check_headers(fuzz_input input) {
  const auto size = input.take_number();
  http::request request;
  for (const char* name : {"Range", "Cookie", "Authorization", "Content-Type"})
    request.headers.emplace_back(name, input.take_line());
  const auto range = range_in(request.headers, size);
  assert(!range || (range->first < range->end && range->end <= size));
  assert(request.headers.media_type().find(';') == std::string::npos);

  const auto passed = without_credentials(request, false).headers;
  assert(!passed.bearer_token().starts_with("bh_"));
  assert(fmt::format("; {}", passed.get("Cookie").value_or("")).find("; bulkhead_preview=") ==
         std::string::npos);
}

void check_body(fuzz_input input) {
  http::header_list headers;
  for (const char* name : {mcp::revision_header, "Mcp-Method", "Mcp-Name"}) {
    if (const auto value = input.take_line(); !value.empty()) headers.emplace_back(name, value);
  }
  const auto parsed = parse_body(std::string{input.rest()}, headers);
  if (const auto* error = std::get_if<mcp::rpc_error>(&parsed.message))
    assert(json::accept(mcp::encode_error(*error)));
}

void check_token(fuzz_input input) {
  const std::string header{input.take_line()};
  auto encoded = to_base64(header);
  std::erase(encoded, '=');
  for (const auto& token : {header, encoded + ".e30.AAAA"})
    assert(check_jwt(token, {}, {}, "", {"a"}) != jwt_status::valid);
}

void check_token_claims(fuzz_input input) {
  auto claims = R"({"iss": "i", "aud": "r", "sub": "a", "scope": "mcp", "exp": 1e11})"_json;
  const auto changes = json::parse(input.rest(), nullptr, false);
  claims.merge_patch(changes.is_discarded() ? json::object() : changes);
  oauth_settings rules;
  rules.issuer = "i";
  if (check_claims(claims, rules, "r", {"a"}) != jwt_status::valid)
    return assert(!changes.is_discarded());
  assert(claims["iss"] == "i" && claims["exp"].get<double>() > 1e9);
  assert(claims["aud"].dump().find(R"("r")") != std::string::npos);
  assert(claims["sub"].dump().find(R"("a")") != std::string::npos);
  assert((claims["scope"].dump() + claims["scp"].dump()).find("mcp") != std::string::npos);
}

void check_key_set(fuzz_input input) try {
  assert(key_set{input.rest()}.size() > 0);
} catch (const std::runtime_error&) {
  // It has no key that we take.
}

void check_answer(fuzz_input input) {
  std::string bytes{input.rest()};
  std::optional<http::response> head;
  try {
    head = take_response_head(bytes);
  } catch (const std::runtime_error&) {
    return;
  }
  assert(input.rest().ends_with(bytes));
  if (!head) return;
  // A job must not be able to slip a header past the relay inside another.
  for (const auto& [name, value] : head->headers)
    assert((name + value).find_first_of("\r\n") == std::string::npos);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  check_one_of({data, size}, {check_addresses, check_headers, check_body, check_token,
                              check_token_claims, check_key_set, check_answer});
  return 0;
}
