#include "features/gateway/oauth/discovery.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/algorithm/string/trim.hpp>

#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "features/gateway/upstream/mcp_client.hpp"
#include "transport/http/client.hpp"

namespace bulkhead::oauth {
namespace {

std::string without_last_slash(const std::string& text) {
  return boost::trim_right_copy_if(text, [](char each) { return each == '/'; });
}

std::string path_of(const http::url& url) {
  return without_last_slash(url.target.substr(0, url.target.find('?')));
}

bool has(const json& list, const char* item) {
  return list.is_array() && std::find(list.begin(), list.end(), item) != list.end();
}

class discovery {
 public:
  explicit discovery(http::url server) : server_(std::move(server)) {}

  provider run() const {
    const auto challenge = challenge_of_server();
    const auto described = resource_metadata(parameter_of(challenge, "resource_metadata"));
    const auto& issuers = member(described, "authorization_servers");
    // A server of 2025-03-26 has no such document, and is its own provider.
    const auto issuer = issuers.is_array() && !issuers.empty() && issuers[0].is_string()
                            ? issuers[0].get<std::string>()
                            : server_.origin();
    const auto about = provider_metadata(issuer);
    if (!has(member(about, "code_challenge_methods_supported"), "S256"))
      throw std::runtime_error{
          fmt::format("its provider {} does not say that it has PKCE", in_quotes(issuer))};

    const auto& methods = member(about, "token_endpoint_auth_methods_supported");
    provider found;
    found.issuer = about["issuer"];
    found.resource = described.is_null() ? server_.text() : text_at(described, "resource");
    found.scope = scope_from(parameter_of(challenge, "scope"), described, about);
    found.authorization_endpoint = trusted(text_at(about, "authorization_endpoint"));
    found.token_endpoint = trusted(text_at(about, "token_endpoint"));
    if (const auto endpoint = text_at(about, "registration_endpoint"); !endpoint.empty())
      found.registration_endpoint = trusted(endpoint);
    found.names_itself = member(about, "authorization_response_iss_parameter_supported") == true;
    found.wants_secret_posted =
        has(methods, "client_secret_post") && !has(methods, "client_secret_basic");
    return found;
  }

 private:
  /// A far server must not have us send requests to this machine's own services.
  http::url trusted(const std::string& written) const {
    const auto url = http::url::parse(written);
    if (url && url->is_private() &&
        (server_.authority.is_loopback() || !url->authority.is_loopback()))
      return *url;
    throw std::runtime_error{fmt::format(
        "its login leads to {}, which is not an https URL of another machine", in_quotes(written))};
  }

  std::string challenge_of_server() const {
    const auto greeting = mcp::request_to_server(1, mcp::era::handshake, "initialize",
                                                 mcp::initialize_params(json::object()), {}, false);
    const auto response = os::http_client{server_}.send(
        {"POST",
         server_.target,
         {{"Content-Type", "application/json"}, {"Accept", "application/json, text/event-stream"}},
         to_line(greeting)},
        {}, [](const auto&, auto) { return false; });
    return std::string{response.headers.get("WWW-Authenticate").value_or("")};
  }

  json first_document(const std::vector<std::string>& urls) const {
    for (const auto& each : urls) {
      if (auto found = send(trusted(each), {"GET"}); found.status == 200 && !found.fields.is_null())
        return found.fields;
    }
    return {};
  }

  json resource_metadata(const std::string& named) const {
    const auto usual = server_.origin() + "/.well-known/oauth-protected-resource";
    auto described = first_document(named.empty() ? std::vector{usual + path_of(server_), usual}
                                                  : std::vector{named});
    // Otherwise it could have the user give it tokens that are good for another server.
    const auto resource = http::url::parse(text_at(described, "resource"));
    if (described.is_null() || (resource && resource->origin() == server_.origin() &&
                                (path_of(server_) + '/').starts_with(path_of(*resource) + '/')))
      return described;
    throw std::runtime_error{fmt::format("it wants tokens for {}, which is not its own URL",
                                         in_quotes(text_at(described, "resource")))};
  }

  json provider_metadata(const std::string& issuer) const {
    const auto url = trusted(issuer);
    const auto path = path_of(url);
    auto about = first_document({url.origin() + "/.well-known/oauth-authorization-server" + path,
                                 url.origin() + "/.well-known/openid-configuration" + path,
                                 url.origin() + path + "/.well-known/openid-configuration"});
    if (about.is_null())
      throw std::runtime_error{
          "it offers no OAuth login. If it takes a token, give it --secret "
          "Authorization=file:PATH"};
    if (without_last_slash(text_at(about, "issuer")) != without_last_slash(issuer))
      throw std::runtime_error{fmt::format("its provider {} calls itself {}", in_quotes(issuer),
                                           in_quotes(text_at(about, "issuer")))};
    return about;
  }

  static std::string scope_from(std::string scope, const json& described, const json& about) {
    if (scope.empty()) {
      for (const auto& each : member(described, "scopes_supported"))
        scope += each.is_string() ? each.get<std::string>() + ' ' : "";
    }
    // Such a provider gives no refresh token without it.
    if (has(member(about, "scopes_supported"), "offline_access") && !scope.empty() &&
        scope.find("offline_access") == std::string::npos)
      scope = boost::trim_copy(scope) + " offline_access";
    return boost::trim_copy(scope);
  }

  const http::url server_;
};

}  // namespace

std::string parameter_of(const std::string& challenge, const char* name) {
  std::string quoted;
  std::string bare;
  RE2::PartialMatch(challenge, fmt::format(R"re((?i)[ ,]{} *= *(?:"([^"]*)"|([^ ,]+)))re", name),
                    &quoted, &bare);
  return quoted + bare;
}

provider discover_provider(const http::url& server) {
  return discovery{server}.run();
}

}  // namespace bulkhead::oauth
