#include "config/secret_variables.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

namespace bulkhead {
namespace {

constexpr std::array secret_names{
    "*KEY*",      "*TOKEN*",       "*SECRET*",  "*PASSWORD*", "*PASSWD*", "*PASSPHRASE*",
    "*WEBHOOK*",  "*CREDENTIAL*",  "*_PWD",     "*_PWD_*",    "*_PW",     "*_PASS",
    "*_PASS_*",   "PASS",          "SSHPASS",   "PGPASS",     "DBPASS",   "*_PAT",
    "*_AUTH",     "*_AUTH_CONFIG", "*_CREDS",   "*_JWT",      "*_BEARER", "*_COOKIE",
    "BW_SESSION", "OP_SESSION_*",  "SENTRY_DSN"};

/// As in connection strings, queries, options, headers and JSON.
constexpr std::array secret_fields{
    "password=",      "passwd=",        ";pwd=",        "token=",     "secret=",
    "apikey=",        "api_key=",       "api-key=",     "accesskey=", "accountkey=",
    "authorization:", "authorization=", "\"password\"", "@tcp(",      "private key-----"};

/// A name this long before the @ of a web address is a token.
constexpr std::size_t min_token_bytes = 20;

/// `address` is what follows the "://" of a URL.
bool has_credentials(std::string_view address) {
  address = address.substr(0, address.find_first_of(" \t\n"));
  const auto at = address.find('@');
  if (at == std::string_view::npos) return false;
  const auto user = address.substr(0, std::min(at, address.find_first_of(":/")));
  if (user.size() == at) return user.size() >= min_token_bytes;
  if (address[user.size()] == '/' || user.starts_with('[')) return false;
  // People leave a password's slashes unescaped, so only digits before one make it a port.
  const auto rest = address.substr(user.size() + 1, at - user.size() - 1);
  const auto digits = rest.find_first_not_of("0123456789");
  const bool is_port = digits != 0 && digits != std::string_view::npos && rest[digits] == '/';
  return !is_port;
}

bool has_url_with_credentials(std::string_view value) {
  constexpr std::string_view after_scheme = "://";
  for (auto at = value.find(after_scheme); at != std::string_view::npos;
       at = value.find(after_scheme, at + 1)) {
    if (has_credentials(value.substr(at + after_scheme.size()))) return true;
  }
  return false;
}

}  // namespace

bool looks_secret(const std::string& name, const std::string& value) {
  const auto fits_name = [&](const char* pattern) {
    return ::fnmatch(pattern, name.c_str(), FNM_CASEFOLD) == 0;
  };
  const auto is_in_value = [&](const char* field) {
    return ::strcasestr(value.c_str(), field) != nullptr;
  };
  const bool names_git_setting = name.starts_with("GIT_CONFIG_KEY_");
  return (!names_git_setting && std::any_of(secret_names.begin(), secret_names.end(), fits_name)) ||
         std::any_of(secret_fields.begin(), secret_fields.end(), is_in_value) ||
         has_url_with_credentials(value);
}

}  // namespace bulkhead
