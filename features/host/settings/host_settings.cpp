#include "features/host/settings/host_settings.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>

#include "app/options.hpp"
#include "config/settings_table.hpp"

namespace bulkhead {
namespace {

/// Each takes an inotify instance, of which an account has 128 for all its programs.
constexpr std::size_t max_loops = 32;

constexpr std::array signature_algorithms{"RS256", "RS384", "RS512", "PS256", "PS384",
                                          "PS512", "ES256", "ES384", "ES512"};

http::url origin_from(const settings_table& table, const char* key, const std::string& written) {
  const auto url = http::url::parse(written);
  if (!url || url->target != "/")
    table.refuse(key,
                 R"(takes a scheme and a host with no path, such as "https://mcp.example.com")");
  return *url;
}

oauth_settings read_oauth(settings_table table) {
  oauth_settings oauth;
  std::string keys;
  table.read({"issuer",
              "The provider's URL, as tokens have it in `iss`. OAuth needs this and the next key."},
             oauth.issuer);
  table.read({"jwks", "The file or URL of the provider's keys."}, keys);
  table.read(
      {"algorithms", "The signatures that are accepted: RS, PS or ES, with 256, 384 or 512."},
      oauth.algorithms);
  table.read({"scope", "The scope that a token must have."}, oauth.scope);
  table.read({"audience", "What `aud` must be, in place of each tenant's URL."}, oauth.audience);
  table.read({"tenant_claim", "The claim that is looked for in `oauth_subjects`."},
             oauth.tenant_claim);
  table.refuse_unknown_keys();

  if (!http::url::parse(oauth.issuer))
    table.refuse("issuer", "must be the URL that tokens have as `iss`");
  if (keys.find("://") != std::string::npos) {
    oauth.jwks_url = http::url::parse(keys);
  } else if (!keys.empty()) {
    oauth.jwks_file = table.path_from(keys);
  }
  if (!oauth.jwks_file && !(oauth.jwks_url && oauth.jwks_url->is_private())) {
    table.refuse("jwks", "must be a file, an https URL, or an http URL on loopback");
  }
  const auto is_known = [](std::string& name) {
    boost::to_upper(name);
    return std::count(signature_algorithms.begin(), signature_algorithms.end(), name) > 0;
  };
  if (oauth.algorithms.empty() ||
      !std::all_of(oauth.algorithms.begin(), oauth.algorithms.end(), is_known)) {
    table.refuse("algorithms",
                 fmt::format("must be some of {}", fmt::join(signature_algorithms, ", ")));
  }
  const auto is_unfit = [](unsigned char byte) {
    return byte <= ' ' || byte >= 127 || byte == '"' || byte == '\\';
  };
  if (std::any_of(oauth.scope.begin(), oauth.scope.end(), is_unfit))
    table.refuse("scope", "must be one word");
  return oauth;
}

void read_names(settings_table& table, host_settings& host) {
  if (std::string written; table.read(
          {"public_url", "The address by which clients reach the host, with no path."}, written))
    host.public_url = origin_from(table, "public_url", written);
  table.read({"allowed_hosts", "More values of `Host` to accept."}, host.allowed_hosts);
  for (auto& name : host.allowed_hosts) {
    const auto parsed = http::authority::parse(name);
    if (!parsed) table.refuse("allowed_hosts", R"(takes names such as "mcp.example.com")");
    name = parsed->host;
  }
  table.read({"allowed_origins", "More values of `Origin` to accept."}, host.allowed_origins);
  for (auto& origin : host.allowed_origins)
    origin = origin_from(table, "allowed_origins", origin).origin();
}

void read_platform(settings_table& table, host_settings& host, bool reads_secrets) {
  table.read({"workspaces",
              "Where tenants that are made on demand get their roots. The default is the state "
              "folder's path with `-workspaces` after it."},
             host.workspaces);
  table.read({"own_ids",
              "Whether each of those tenants gets a user id of its own, if the host's account has "
              "subordinate ids."},
             host.own_ids);
  if (std::string written;
      table.read({"preview_url",
                  "Where jobs' ports are opened, such as `https://*.preview.example.com`. Without "
                  "a proxy, the default is below `localhost`."},
                 written)) {
    const auto star = written.find("://*.");
    if (star != std::string::npos)
      host.preview_domain = http::url::parse(written.erase(star + 3, 2));
    if (!host.preview_domain || host.preview_domain->target != "/")
      table.refuse(
          "preview_url",
          R"(takes a scheme and a wildcard with no path, such as "https://*.preview.example.com")");
    if (!host.preview_domain->is_private())
      table.refuse("preview_url", "must be https, since tokens are sent there");
  }
  std::optional<secret_reference> reference;
  if (!table.read({"admin_token",
                   "A secret of 32 bytes or more that opens `/v1`. Hosts behind one front need the "
                   "same one."},
                  reference))
    return;
  try {
    host.admin_token = {*reference, reads_secrets ? read_secret(*reference, own_variables()) : ""};
  } catch (const std::runtime_error& error) {
    table.refuse("admin_token", error.what());
  }
  if (reads_secrets && host.admin_token->value.size() < 32)
    table.refuse("admin_token", "must have at least 32 bytes");
}

}  // namespace

host_settings::host_settings()
    : origin_rules{.listen = {"127.0.0.1", 8765},
                   .wrong_name =
                       "The Host header does not name this server. See host.public_url and "
                       "host.allowed_hosts.",
                   .wrong_origin = "This Origin is not in host.allowed_origins."} {}

std::size_t host_settings::loop_count() const {
  if (loops > 0) return loops;
  cpu_set_t cores;
  if (::sched_getaffinity(0, sizeof cores, &cores) != 0) return max_loops;  // There are too many.
  return std::min(static_cast<std::size_t>(CPU_COUNT(&cores)), max_loops);
}

nginx_settings read_nginx(settings_table table) {
  std::optional<std::filesystem::path> certificate;
  std::optional<std::filesystem::path> key;
  table.read({"certificate", "The PEM file of the certificate that nginx presents."}, certificate);
  table.read({"certificate_key", "The PEM file of its key."}, key);
  table.refuse_unknown_keys();
  if (!certificate || !key)
    table.refuse(certificate ? "certificate_key" : "certificate", "must name a PEM file");
  return {*certificate, *key};
}

host_settings read_host(settings_table table, const settings_flags& flags) {
  host_settings host;
  if (auto written = host.listen.text(); table.read(
          {"listen", "A numeric address and a port. With port 0, the log has the one chosen."},
          written)) {
    const auto address = cli::parse_listen_address(written);
    if (!address)
      table.refuse(
          "listen",
          R"(must be a numeric address and a port, such as "127.0.0.1:8765" or "[::1]:8765")");
    host.listen = *address;
  }
  host.listen = flags.listen.value_or(host.listen);
  table.read({"behind_proxy",
              "Says that a proxy does TLS, and so allows an address that is not loopback. It needs "
              "`public_url` or `allowed_hosts`, and forbids anonymous tenants."},
             host.behind_proxy);
  read_names(table, host);
  table.read({"max_connections", "How many connections may be open."},
             host.connections.max_connections, 4, 1'000'000);
  table.read({"read_timeout_ms", "How long a peer has to send a request or take a reply."},
             host.connections.read_timeout, 1);
  table.read({"idle_timeout_ms", "How long a connection may be idle between requests."},
             host.connections.idle_timeout, 1);
  table.read({"loops", "How many threads the tenants are spread over. With 0, one for each core."},
             host.loops, 0, max_loops);
  table.read({"max_concurrent", "How many calls work at once over all tenants."},
             host.max_concurrent, 1, 4096);
  table.read({"max_sessions", "How many sessions all tenants may have together."},
             host.max_sessions, 1, 1'000'000);
  table.read({"drain_ms", "How long open calls may go on after SIGTERM."}, host.drain, 0);
  read_platform(table, host, flags.reads_tenant_secrets);
  if (const auto oauth = table.table("oauth"); oauth.exists()) host.oauth = read_oauth(oauth);
  if (const auto nginx = table.table("nginx"); nginx.exists()) host.nginx = read_nginx(nginx);
  table.refuse_unknown_keys();

  if (!host.listen.is_loopback() && !host.behind_proxy) {
    throw settings_error{fmt::format(
        "{} is not a loopback address, and the host speaks no TLS, so tokens would cross the "
        "network in the clear. Listen on 127.0.0.1, or put a TLS proxy in front and set "
        "host.behind_proxy",
        host.listen.text())};
  }
  if (host.nginx && !(host.behind_proxy && host.public_url && host.public_url->is_secure)) {
    table.refuse("nginx", "needs host.behind_proxy = true and an https host.public_url");
  }
  if (host.behind_proxy && !host.public_url && (host.oauth || host.allowed_hosts.empty())) {
    table.refuse("behind_proxy", R"(needs host.public_url, such as "https://mcp.example.com")");
  }
  return host;
}

}  // namespace bulkhead
