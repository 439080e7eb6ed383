#include "config/service_settings.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "base/user.hpp"
#include "config/settings_table.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view small_letters_and_digits = "abcdefghijklmnopqrstuvwxyz0123456789";

bool is_made_of(std::string_view text, std::string_view alphabet, std::string_view more = {}) {
  return text.find_first_not_of(std::string{alphabet}.append(more)) == std::string_view::npos;
}

bool is_tunnel_id(std::string_view text) {
  constexpr std::string_view prefix = "tunnel_";
  return text.starts_with(prefix) && text.size() == prefix.size() + 32 &&
         is_made_of(text.substr(prefix.size()), small_letters_and_digits);
}

}  // namespace

std::optional<tunnel_settings> read_tunnel(settings_table table, const profile& offered) {
  if (!table.exists()) return std::nullopt;
  tunnel_settings tunnel{.max_inflight_requests = offered.tunnel_queue,
                         .max_concurrent_requests = offered.max_concurrent};
  std::optional<secret_reference> key;
  table.read({"tunnel_id", "The tunnel's id. It is required."}, tunnel.id);
  table.read({"api_key", "Where its key is, as `file:PATH` or `credential:NAME`. It is required."},
             key);
  table.read({"client", "The tunnel-client program, if it is not in `PATH` or `/usr/local/bin`."},
             tunnel.client);
  table.read({"client_version", "The only version of it that `install` accepts."},
             tunnel.client_version);
  table.read({"max_inflight_requests",
              "The length of its queue. The `knowledge` profile makes the default 4."},
             tunnel.max_inflight_requests, 1, 10'000);
  table.read(
      {"max_concurrent_requests",
       "How many requests it dispatches at once. The `knowledge` profile makes the default 8."},
      tunnel.max_concurrent_requests, 1, 1024);
  table.refuse_unknown_keys();

  if (!is_tunnel_id(tunnel.id)) {
    table.refuse("tunnel_id", "must be tunnel_ and 32 lower-case letters and digits");
  }
  // tunnel-client hands its whole environment to the server.
  if (!key || key->from == secret_reference::source::variable) {
    table.refuse("api_key", "must be file:PATH or credential:NAME");
  }
  tunnel.api_key = *key;
  if (tunnel.client_version.starts_with('v')) tunnel.client_version.erase(0, 1);
  if (tunnel.client_version.empty() || !is_made_of(tunnel.client_version, digits, ".")) {
    table.refuse("client_version", "must be a version such as \"0.0.15\"");
  }
  return tunnel;
}

service_settings read_service(settings_table table, bool names_user) {
  service_settings service;
  table.read(
      {"name", "What the units' names start with. Each settings file on a machine needs its own."},
      service.name);
  if (service.name.size() > 64 || service.name.starts_with('-') ||
      !is_made_of(service.name, small_letters_and_digits, "-_")) {
    table.refuse("name", "must be at most 64 lower-case letters, digits, - and _, with no - first");
  }

  std::string scope = names_user ? "system" : "user";
  table.read(
      {"scope",
       "Which systemd runs them: `user` or `system`. The default is `system` if `user` is set."},
      scope);
  if (boost::iequals(scope, "system")) {
    if (!names_user) table.refuse("scope", "is \"system\", which needs `user`: whose commands run");
    service.scope = service_scope::system;
  } else if (!boost::iequals(scope, "user")) {
    table.refuse("scope", R"(must be "user" or "system")");
  }

  std::optional<std::filesystem::path> credentials;
  table.read({"credentials_dir",
              "Where `credential:` secrets are, by default `/etc/credstore`, or "
              "`~/.config/credstore` for a user service."},
             credentials);
  service.credentials_dir = credentials.value_or(
      service.scope == service_scope::system ? "/etc/credstore" : os::config_home() / "credstore");
  table.read({"environment_file",
              "A file of mode 600 with `NAME=value` lines, from which `env:` secrets come."},
             service.environment_file);
  table.refuse_unknown_keys();
  return service;
}

}  // namespace bulkhead
