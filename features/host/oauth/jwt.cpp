#include "features/host/oauth/jwt.hpp"

#include <algorithm>
#include <array>

#include "base/base64.hpp"

namespace bulkhead {
namespace {

constexpr double clock_leeway_seconds = 30;

json object_from(std::string_view part) {
  return json::parse(from_base64url(part), nullptr, false);
}

/// A claim is one string, or a list of them.
bool holds(const json& claim, const std::string& wanted) {
  return claim.is_array() ? std::count(claim.begin(), claim.end(), wanted) > 0 : claim == wanted;
}

bool grants(const json& scopes, const std::string& wanted) {
  if (!scopes.is_string()) return holds(scopes, wanted);
  return (' ' + scopes.get<std::string>() + ' ').find(' ' + wanted + ' ') != std::string::npos;
}

/// Entra ID is asked for "api://APP/mcp", and grants it as "mcp" in `scp`. The audience says whose.
bool has_scope(const json& claims, const std::string& wanted) {
  const auto& short_names = member(claims, "scp");
  if (grants(member(claims, "scope"), wanted) || grants(short_names, wanted)) return true;
  const auto scheme_end = wanted.find("://");
  const auto name = wanted.rfind('/') + 1;
  return scheme_end != std::string::npos && name > scheme_end + 3 && name < wanted.size() &&
         grants(short_names, wanted.substr(name));
}

}  // namespace

std::string_view name_of(jwt_status status) {
  constexpr std::array names{"valid",       "jwt_malformed", "jwt_algorithm", "jwt_signature",
                             "jwt_issuer",  "jwt_audience",  "jwt_expired",   "jwt_not_yet_valid",
                             "jwt_subject", "jwt_scope"};
  return names.at(static_cast<std::size_t>(status));
}

jwt_status check_claims(const json& claims, const oauth_settings& rules,
                        const std::string& resource, const std::vector<std::string>& subjects) {
  const auto now = std::chrono::duration<double>{wall_clock_now().time_since_epoch()}.count();
  const auto& end = member(claims, "exp");
  const auto& start = member(claims, "nbf");
  if (member(claims, "iss") != rules.issuer) return jwt_status::issuer;
  if (!holds(member(claims, "aud"), rules.audience.value_or(resource))) return jwt_status::audience;
  if (!end.is_number() || end.get<double>() + clock_leeway_seconds < now)
    return jwt_status::expired;
  if (!start.is_null() && (!start.is_number() || start.get<double>() - clock_leeway_seconds > now))
    return jwt_status::not_yet_valid;
  const auto& who = member(claims, rules.tenant_claim.c_str());
  if (std::none_of(subjects.begin(), subjects.end(),
                   [&](const auto& each) { return holds(who, each); }))
    return jwt_status::subject;
  return has_scope(claims, rules.scope) ? jwt_status::valid : jwt_status::scope;
}

jwt_status check_jwt(std::string_view token, const key_set& keys, const oauth_settings& rules,
                     const std::string& resource, const std::vector<std::string>& subjects) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_.";
  if (std::count(token.begin(), token.end(), '.') != 2 ||
      token.find_first_not_of(alphabet) != std::string_view::npos) {
    return jwt_status::malformed;
  }
  const auto signed_part = token.substr(0, token.rfind('.'));
  const auto header = object_from(token.substr(0, token.find('.')));
  const auto& id = member(header, "kid");
  if (!header.is_object() || header.contains("crit") || !(id.is_null() || id.is_string()))
    return jwt_status::malformed;
  const auto algorithm =
      std::find_if(rules.algorithms.begin(), rules.algorithms.end(),
                   [&](const std::string& name) { return member(header, "alg") == json(name); });
  if (algorithm == rules.algorithms.end()) return jwt_status::algorithm;
  if (!keys.verifies(id.is_string() ? id.get<std::string>() : "", *algorithm, token))
    return jwt_status::signature;
  return check_claims(object_from(signed_part.substr(token.find('.') + 1)), rules, resource,
                      subjects);
}

}  // namespace bulkhead
