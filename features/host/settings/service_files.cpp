#include "features/host/settings/service_files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <span>

#include "base/utf8.hpp"
#include "config/launching.hpp"
#include "config/quoting.hpp"
#include "features/host/settings/host_tables.hpp"

namespace bulkhead {
namespace {

using fmt::arg;

constexpr const char* unit_ending = "-host.service";
constexpr file_reader nginx{"nginx", "nginx/conf.d"};

constexpr std::string_view unit_template =
#include "host.service.inc"
    ;
constexpr std::string_view site_template =
#include "nginx.conf.inc"
    ;
constexpr std::string_view front_routes_template =
#include "nginx-front.conf.inc"
    ;

constexpr std::string_view previews_template =
#include "nginx-previews.conf.inc"
    ;

/// A location that sets one header inherits none.
constexpr std::string_view placed_headers = R"(        proxy_set_header Connection "";
        proxy_set_header Host $http_host;
        proxy_set_header Bulkhead-Front placed;
)";

/// For a directive that may hold variables.
std::string nginx_value(std::string_view text) {
  if (text.find('$') == std::string_view::npos) return quoting::scalar(text);
  throw settings_error{"nginx would take the $ in " + in_quotes(text) + " for a variable"};
}

std::string upstream(const std::string& name, const std::vector<http::authority>& addresses) {
  auto text = fmt::format("upstream {} {{\n", name);
  for (const auto& each : addresses) text += fmt::format("    server {};\n", each.text());
  return text + "    keepalive 64;\n}\n\n";
}

/// No host stands in for one that is down, since it would make a second tenant of the same name.
std::string upstream_by_tenant(const std::string& name,
                               const std::vector<http::authority>& addresses) {
  auto text = fmt::format("upstream {} {{\n    hash $bulkhead_tenant consistent;\n", name);
  for (const auto& each : addresses)
    text += fmt::format("    server {} max_fails=0;\n", each.text());
  return text + "    keepalive 64;\n}\n\n";
}

std::string site(const settings& chosen, const http::url& public_url, const nginx_settings& tls,
                 const std::string& upstreams, const std::string& routes,
                 const std::string& other_sites = {}) {
  const auto& name = public_url.authority;
  return fmt::format(fmt::runtime(site_template.substr(0, site_template.size() - 1)),
                     arg("header", deployed_header(chosen)), arg("upstreams", upstreams),
                     arg("port", name.port.value_or(443)),
                     arg("server_name", http::authority{name.host}.text()),
                     arg("certificate", nginx_value(deployed_path(tls.certificate))),
                     arg("certificate_key", nginx_value(deployed_path(tls.certificate_key))),
                     arg("routes", routes), arg("other_sites", other_sites));
}

std::string previews_site(const host_settings& host) {
  if (!host.preview_domain || !host.preview_domain->is_secure) return {};
  const auto& domain = host.preview_domain->authority;
  return fmt::format(
      fmt::runtime(previews_template), arg("port", domain.port.value_or(443)),
      arg("domain", domain.host),
      arg("certificate", nginx_value(deployed_path(host.nginx->certificate))),
      arg("certificate_key", nginx_value(deployed_path(host.nginx->certificate_key))),
      arg("host", host.listen.text()));
}

/// Each host has a certificate for the public name.
std::string checks_of_hosts(const front_settings& front) {
  if (!front.authority) return {};
  return fmt::format(R"(    proxy_ssl_protocols TLSv1.2 TLSv1.3;
    proxy_ssl_verify on;
    proxy_ssl_verify_depth 4;
    proxy_ssl_trusted_certificate {};
    proxy_ssl_server_name on;
    proxy_ssl_name {};
)",
                     nginx_value(deployed_path(*front.authority)), front.public_url.authority.host);
}

deployed_file host_unit_file(const settings& chosen, const settings_flags& flags) {
  const auto words = serve_command({.state_dir = flags.state_dir}, chosen);
  auto command = quoting::unit_program(words.front()) + ' ' + quoting::unit_argument("host");
  for (const auto& word : std::span{words}.subspan(2))
    command += ' ' + quoting::unit_argument(word);
  const auto drain = std::chrono::ceil<std::chrono::seconds>(tables_of(chosen).host->drain);
  return unit_file(chosen, chosen.service.name + unit_ending, unit_template,
                   {{"command", command}, {"stop_seconds", std::to_string(drain.count() + 10)}});
}

deployed_file host_proxy_file(const settings& chosen) {
  const auto& host = *tables_of(chosen).host;
  if (host.listen.port == 0)
    throw settings_error{"host.nginx needs a fixed port in host.listen, not 0"};
  const auto& name = chosen.service.name;
  return {service_folders{chosen.service.scope}.of(nginx) / (name + ".conf"),
          site(chosen, *host.public_url, *host.nginx, upstream(name, {host.listen}),
               fmt::format(R"(    location / {{
        # It is for a front.
        proxy_ignore_headers X-Accel-Redirect;
        proxy_pass_header X-Accel-Redirect;
        proxy_pass http://{};
    }}
)",
                           name),
               previews_site(host))};
}

deployed_file front_file(const settings& chosen) {
  const auto& front = *tables_of(chosen).front;
  const auto name = chosen.service.name + "-front";
  std::string upstreams;
  std::vector<http::authority> all;
  for (const auto& [host, address] : front.hosts) {
    upstreams += upstream(fmt::format("{}-{}", name, host), {address});
    all.push_back(address);
  }
  upstreams += upstream(name, all) + upstream_by_tenant(name + ".placed", all);
  // Few requests need it. A regular expression heeds letter case, as a plain key does not.
  const auto home_variable = '$' + boost::replace_all_copy(name, "-", "_") + "_home";
  upstreams +=
      fmt::format("map $bulkhead_tenant {} {{\n    default {}.placed;\n", home_variable, name);
  for (const auto& [tenant, host] : front.host_of_tenant)
    upstreams += fmt::format("    ~^{}$ {}-{};\n", tenant, name, host);
  upstreams += "}\n\n";
  const std::string scheme = front.authority ? "https://" : "http://";
  const auto hosts = scheme + name;
  auto routes = checks_of_hosts(front) + fmt::format(fmt::runtime(front_routes_template),
                                                     arg("any_host", hosts),
                                                     arg("placed_host", hosts + ".placed"),
                                                     arg("its_host", scheme + home_variable),
                                                     arg("placed_headers", placed_headers));
  // Not a `map`, which ignores letter case and needs sizes set for the whole of nginx.
  // In order, or nginx takes quadratic time to sort them.
  for (const char* prefix : {"/.well-known/oauth-protected-resource", ""}) {
    for (const auto& [tenant, host] : front.host_of_tenant)
      routes += fmt::format("    location {}/t/{}/ {{ proxy_pass {}-{}; }}\n", prefix, tenant,
                            hosts, host);
  }
  return {service_folders{chosen.service.scope}.of(nginx) / (name + ".conf"),
          site(chosen, front.public_url, front.nginx, upstreams, routes)};
}

}  // namespace

void add_host_files(deployment& wanted, const settings& chosen, const settings_flags& flags) {
  wanted.tables.insert(wanted.tables.end(), {"[host]", "[front]"});
  wanted.name_endings.insert(wanted.name_endings.end(), {unit_ending, ".conf"});
  wanted.readers.push_back(nginx);
  const auto& own = tables_of(chosen);
  if (own.host) wanted.files.push_back(host_unit_file(chosen, flags));
  if (own.host && !chosen.state_dir.empty()) {
    wanted.folders = {chosen.state_dir, own.host->workspaces_beside(chosen.state_dir)};
    for (auto& each : wanted.folders) each = absolute(each);
  }
  if (own.host && own.host->nginx) wanted.files.push_back(host_proxy_file(chosen));
  if (own.front) wanted.files.push_back(front_file(chosen));
}

}  // namespace bulkhead
