#include "features/host/settings/proxy_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/quoting.hpp"

namespace bulkhead {
namespace {

using fmt::arg;

constexpr std::string_view site_template =
#include "nginx.conf.inc"
    ;
constexpr std::string_view front_routes_template =
#include "nginx-front.conf.inc"
    ;

std::string upstream(const std::string& name, const std::vector<http::authority>& addresses) {
  auto text = fmt::format("upstream {} {{\n", name);
  for (const auto& each : addresses) text += fmt::format("    server {};\n", each.text());
  return text + "    keepalive 64;\n}\n\n";
}

std::string site(const settings& chosen, const http::url& public_url, const nginx_settings& tls,
                 const std::string& upstreams, const std::string& routes) {
  auto max_body_bytes = chosen.limits.max_request_bytes;
  for (const auto& each : chosen.tenants)
    max_body_bytes = std::max(max_body_bytes, each.limits.max_request_bytes);
  const auto& name = public_url.authority;
  return fmt::format(
      fmt::runtime(site_template), arg("header", deployed_header(chosen)),
      arg("upstreams", upstreams), arg("port", name.port.value_or(443)),
      arg("server_name", http::authority{name.host}.text()),
      arg("certificate", quoting::nginx_value(deployed_path(tls.certificate))),
      arg("certificate_key", quoting::nginx_value(deployed_path(tls.certificate_key))),
      arg("max_body_bytes", max_body_bytes), arg("routes", routes));
}

}  // namespace

deployed_file host_proxy_file(const settings& chosen) {
  const auto& host = *chosen.host;
  if (host.listen.port == 0)
    throw settings_error{"host.nginx needs a fixed port in host.listen, not 0"};
  const auto& name = chosen.service.name;
  return {service_folders{chosen.service.scope}.proxy / (name + ".conf"),
          site(chosen, *host.public_url, *host.nginx, upstream(name, {host.listen}),
               fmt::format("    location / {{\n        proxy_pass http://{};\n    }}\n", name))};
}

deployed_file front_file(const settings& chosen) {
  const auto& front = *chosen.front;
  const auto name = chosen.service.name + "-front";
  std::string upstreams;
  std::vector<http::authority> all;
  for (const auto& [host, address] : front.hosts) {
    upstreams += upstream(fmt::format("{}-{}", name, host), {address});
    all.push_back(address);
  }
  auto routes = fmt::format(fmt::runtime(front_routes_template), arg("any_host", name));
  // Not a `map`, which ignores letter case and needs sizes set for the whole of nginx.
  // In order, or nginx takes quadratic time to sort them.
  for (const char* prefix : {"/.well-known/oauth-protected-resource", ""}) {
    for (const auto& [tenant, host] : front.host_of_tenant)
      routes += fmt::format("    location {}/t/{}/ {{ proxy_pass http://{}-{}; }}\n", prefix,
                            tenant, name, host);
  }
  return {service_folders{chosen.service.scope}.proxy / (name + ".conf"),
          site(chosen, front.public_url, front.nginx, upstreams + upstream(name, all), routes)};
}

}  // namespace bulkhead
