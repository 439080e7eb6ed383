#include "features/gateway/oauth/requests.hpp"

#include <fmt/core.h>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/base64.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "messages/mcp.hpp"
#include "transport/http/client.hpp"

namespace bulkhead::oauth {
namespace {

std::string escaped(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace

std::string encode(const form& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    if (!value.empty())
      text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, escaped(value));
  }
  return text;
}

std::string answer::cause() const {
  const auto code = text_at(fields, "error");
  return fmt::format("HTTP {}{}", status, code.empty() ? "" : ", " + in_quotes(code));
}

answer send(const http::url& to, http::request request) {
  request.target = to.target;
  request.headers.emplace_back("Accept", "application/json");
  auto response = os::http_client{to}.send(request, {});
  const auto parsed = mcp::parse(mcp::frame_of(std::move(response.body)));
  const auto* fields = std::get_if<json>(&parsed);
  return {response.status, fields != nullptr && fields->is_object() ? *fields : json{}};
}

answer ask_for_tokens(const http::url& endpoint, const client_identity& client, form grant) {
  http::request request{"POST", {}, {{"Content-Type", "application/x-www-form-urlencoded"}}};
  if (client.secret.empty() || client.posts_secret) {
    grant.insert({{"client_id", client.id}, {"client_secret", client.secret}});
  } else {
    request.headers.emplace_back(
        "Authorization", "Basic " + to_base64(escaped(client.id) + ':' + escaped(client.secret)));
  }
  request.body = encode(grant);
  return send(endpoint, std::move(request));
}

}  // namespace bulkhead::oauth
