#include "config/deployment.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/user.hpp"
#include "base/utf8.hpp"
#include "config/quoting.hpp"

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

constexpr const char* key_credential = "bulkhead-tunnel-key";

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
                         quoting::unit_value(deployed_path(file)));
  }
  if (const auto& file = service.environment_file) {
    lines += fmt::format("EnvironmentFile={}\n", quoting::unit_pattern(deployed_path(*file)));
  }
  return lines;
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
  top = is_system ? "/etc" : os::config_home();
  units = top / (is_system ? "systemd/system" : "systemd/user");
  profiles = top / "tunnel-client";
  runtime = is_system ? "/run" : os::runtime_home();
}

std::string deployed_path(const fs::path& path) {
  return std::count(path.begin(), path.end(), "..") > 0 ? fs::weakly_canonical(path)
                                                        : path.lexically_normal();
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

deployed_file unit_file(const settings& chosen, const std::string& name, std::string_view form,
                        std::map<std::string, std::string> fields) {
  require_deployable(chosen);
  const bool is_system = chosen.service.scope == service_scope::system;
  fields.insert(
      {{"header", deployed_header(chosen)},
       {"name", chosen.service.name},
       {"network", is_system ? "Wants=network-online.target\nAfter=network-online.target\n" : ""},
       {"account", is_system ? "User=" + quoting::unit_value(*chosen.user) + '\n' : ""},
       {"secrets", secret_lines(chosen, name == chosen.service.tunnel_unit())},
       {"target", is_system ? "multi-user.target" : "default.target"}});
  fmt::dynamic_format_arg_store<fmt::format_context> named;
  for (const auto& [field, value] : fields) named.push_back(arg(field.c_str(), value));
  return {service_folders{chosen.service.scope}.units / name, fmt::vformat(form, named)};
}

std::vector<deployed_file> tunnel_files(const settings& chosen, const fs::path& client,
                                        const std::vector<std::string>& server_command) {
  const auto& service = chosen.service;
  const auto profile = service_folders{service.scope}.profiles / (service.name + ".yaml");
  auto unit = unit_file(chosen, service.tunnel_unit(), unit_template,
                        {{"client", quoting::unit_program(deployed_path(client))},
                         {"profile", quoting::unit_argument(profile.native())}});
  return {{profile, profile_text(chosen, server_command)}, std::move(unit)};
}

}  // namespace bulkhead
