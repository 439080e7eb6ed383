#include "features/host/settings/service_files.hpp"

#include <fmt/format.h>

#include <algorithm>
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

std::string site(const settings& chosen, const http::url& public_url, const nginx_settings& tls,
                 const std::string& upstreams, const std::string& routes) {
  auto max_body_bytes = chosen.limits.max_request_bytes;
  for (const auto& each : tenants_of(chosen))
    max_body_bytes = std::max(max_body_bytes, each.limits.max_request_bytes);
  const auto& name = public_url.authority;
  return fmt::format(fmt::runtime(site_template), arg("header", deployed_header(chosen)),
                     arg("upstreams", upstreams), arg("port", name.port.value_or(443)),
                     arg("server_name", http::authority{name.host}.text()),
                     arg("certificate", nginx_value(deployed_path(tls.certificate))),
                     arg("certificate_key", nginx_value(deployed_path(tls.certificate_key))),
                     arg("max_body_bytes", max_body_bytes), arg("routes", routes));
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
               fmt::format("    location / {{\n        proxy_pass http://{};\n    }}\n", name))};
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
  auto routes = fmt::format(fmt::runtime(front_routes_template), arg("any_host", name));
  // Not a `map`, which ignores letter case and needs sizes set for the whole of nginx.
  // In order, or nginx takes quadratic time to sort them.
  for (const char* prefix : {"/.well-known/oauth-protected-resource", ""}) {
    for (const auto& [tenant, host] : front.host_of_tenant)
      routes += fmt::format("    location {}/t/{}/ {{ proxy_pass http://{}-{}; }}\n", prefix,
                            tenant, name, host);
  }
  return {service_folders{chosen.service.scope}.of(nginx) / (name + ".conf"),
          site(chosen, front.public_url, front.nginx, upstreams + upstream(name, all), routes)};
}

}  // namespace

void add_host_files(deployment& wanted, const settings& chosen, const settings_flags& flags) {
  wanted.tables.insert(wanted.tables.end(), {"[host]", "[front]"});
  wanted.name_endings.insert(wanted.name_endings.end(), {unit_ending, ".conf"});
  wanted.readers.push_back(nginx);
  const auto& own = tables_of(chosen);
  if (own.host) wanted.files.push_back(host_unit_file(chosen, flags));
  if (own.host && own.host->nginx) wanted.files.push_back(host_proxy_file(chosen));
  if (own.front) wanted.files.push_back(front_file(chosen));
}

}  // namespace bulkhead
