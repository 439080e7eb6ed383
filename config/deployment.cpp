#include "config/deployment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "config/quoting.hpp"
#include "messages/utf8.hpp"
#include "os/user.hpp"

namespace bulkhead {
namespace {

namespace fs = std::filesystem;
using fmt::arg;
using source = secret_reference::source;

constexpr std::string_view unit_template =
#include "tunnel.service.inc"
    ;
constexpr std::string_view profile_template =
#include "tunnel-client.yaml.inc"
    ;

constexpr std::string_view host_unit_template =
#include "host.service.inc"
    ;
constexpr std::string_view nginx_template =
#include "nginx.conf.inc"
    ;

constexpr const char* key_credential = "bulkhead-tunnel-key";

/// systemd ignores a path with . or .. in it. What .. means depends on links.
std::string normal(const fs::path& path) {
  return std::count(path.begin(), path.end(), "..") > 0 ? fs::weakly_canonical(path)
                                                        : path.lexically_normal();
}

std::string secret_lines(const settings& chosen, bool is_for_tunnel) {
  const auto& service = chosen.service;
  std::map<std::string, fs::path> credentials;
  if (is_for_tunnel) credentials[key_credential] = service.stored_file(chosen.tunnel->api_key);
  for (const auto& [key, reference] : chosen.secret_references()) {
    if (key == "tunnel.api_key" || (is_for_tunnel && key.starts_with("tenants."))) continue;
    const auto& [from, name] = reference;
    if (from != source::credential) continue;
    if (name.empty() || name.find(':') != std::string::npos || name == key_credential) {
      throw settings_error{"a credential cannot be named " + in_quotes(name)};
    }
    credentials[name] = service.stored_file(reference);
  }
  std::string lines;
  for (const auto& [name, file] : credentials) {
    lines += fmt::format("LoadCredential={}:{}\n", quoting::unit_value(name),
                         quoting::unit_value(normal(file)));
  }
  if (const auto& file = service.environment_file) {
    lines += fmt::format("EnvironmentFile={}\n", quoting::unit_pattern(normal(*file)));
  }
  return lines;
}

template <class... Fields>
std::string unit_text(std::string_view form, const settings& chosen, const Fields&... own) {
  const bool is_system = chosen.service.scope == service_scope::system;
  return fmt::format(
      fmt::runtime(form), arg("header", deployed_header(chosen)), arg("name", chosen.service.name),
      arg("network", is_system ? "Wants=network-online.target\nAfter=network-online.target\n" : ""),
      arg("account", is_system ? "User=" + quoting::unit_value(*chosen.user) + '\n' : ""),
      arg("target", is_system ? "multi-user.target" : "default.target"), own...);
}

std::string nginx_text(const settings& chosen) {
  const auto& host = *chosen.host;
  if (host.listen.port == 0)
    throw settings_error{"host.nginx needs a fixed port in host.listen, not 0"};
  auto max_body_bytes = chosen.limits.max_request_bytes;
  for (const auto& each : chosen.tenants)
    max_body_bytes = std::max(max_body_bytes, each.limits.max_request_bytes);
  const auto& name = host.public_url->authority;
  return fmt::format(
      fmt::runtime(nginx_template), arg("header", deployed_header(chosen)),
      arg("name", chosen.service.name), arg("address", host.listen.text()),
      arg("port", name.port.value_or(443)), arg("server_name", http::authority{name.host}.text()),
      arg("certificate", quoting::nginx_value(normal(host.nginx->certificate))),
      arg("certificate_key", quoting::nginx_value(normal(host.nginx->certificate_key))),
      arg("max_body_bytes", max_body_bytes));
}

std::string profile_text(const settings& chosen, const std::vector<std::string>& server_command) {
  const auto& tunnel = *chosen.tunnel;
  const auto key = service_folders{chosen.service.scope}.runtime / "credentials" /
                   chosen.service.tunnel_unit() / key_credential;
  return fmt::format(
      fmt::runtime(profile_template), arg("header", deployed_header(chosen)),
      arg("client_version", tunnel.client_version), arg("tunnel_id", tunnel.id),
      arg("api_key", quoting::scalar("file:" + key.string())),
      arg("max_inflight_requests", tunnel.max_inflight_requests),
      arg("max_concurrent_requests", tunnel.max_concurrent_requests),
      arg("health_url_file", quoting::scalar(health_url_file(chosen.service).native())),
      arg("command", quoting::scalar(quoting::shell_words(server_command))));
}

}  // namespace

service_folders::service_folders(service_scope scope) {
  const bool is_system = scope == service_scope::system;
  units = is_system ? "/etc/systemd/system" : os::config_home() / "systemd/user";
  profiles = (is_system ? "/etc" : os::config_home()) / "tunnel-client";
  proxy = (is_system ? "/etc" : os::config_home()) / "nginx/conf.d";
  runtime = is_system ? "/run" : os::runtime_home();
}

std::string deployed_header(const settings& chosen) {
  return fmt::format("{}{}. Edit that, not this.", deployed_marker,
                     quoting::scalar(chosen.file.native()));
}

fs::path health_url_file(const service_settings& service) {
  return service_folders{service.scope}.runtime / (service.name + "-tunnel") / "health.url";
}

void require_deployable(const settings& chosen) {
  if (chosen.tunnel && chosen.roots.empty()) {
    throw settings_error{"a service has no current folder to work in: set `roots` in " +
                         chosen.file.string()};
  }
  for (const auto& [key, reference] : chosen.secret_references()) {
    if (reference.from != source::variable || chosen.service.environment_file) continue;
    throw settings_error{
        fmt::format("{} needs ${}, which a service gets only from service.environment_file", key,
                    reference.name)};
  }
}

std::vector<fs::path> files_read_at_start(const settings& chosen) {
  std::vector files{chosen.file};
  if (chosen.service.environment_file) files.push_back(*chosen.service.environment_file);
  for (const auto& [key, reference] : chosen.secret_references()) {
    if (reference.from != source::variable) files.push_back(chosen.service.stored_file(reference));
  }
  return files;
}

std::vector<deployed_file> tunnel_files(const settings& chosen, const fs::path& client,
                                        const std::vector<std::string>& server_command) {
  require_deployable(chosen);
  const service_folders folders{chosen.service.scope};
  const auto profile = folders.profiles / (chosen.service.name + ".yaml");
  return {{profile, profile_text(chosen, server_command)},
          {folders.units / chosen.service.tunnel_unit(),
           unit_text(unit_template, chosen, arg("client", quoting::unit_program(normal(client))),
                     arg("profile", quoting::unit_argument(profile.native())),
                     arg("secrets", secret_lines(chosen, true)))}};
}

std::vector<deployed_file> host_files(const settings& chosen,
                                      const std::vector<std::string>& host_command) {
  require_deployable(chosen);
  const service_folders folders{chosen.service.scope};
  auto command = quoting::unit_program(host_command.front());
  for (const auto& word : std::span{host_command}.subspan(1))
    command += ' ' + quoting::unit_argument(word);
  const auto stop_seconds =
      std::chrono::ceil<std::chrono::seconds>(chosen.host->drain).count() + 10;
  std::vector<deployed_file> files{
      {folders.units / chosen.service.host_unit(),
       unit_text(host_unit_template, chosen, arg("command", command),
                 arg("stop_seconds", stop_seconds), arg("secrets", secret_lines(chosen, false)))}};
  if (chosen.host->nginx)
    files.push_back({folders.proxy / (chosen.service.name + ".conf"), nginx_text(chosen)});
  return files;
}

}  // namespace bulkhead
