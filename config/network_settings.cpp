#include "config/network_settings.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/digest.hpp"
#include "base/utf8.hpp"
#include "config/environment.hpp"
#include "config/settings_table.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead {
namespace {

/// A shorter stand-in would turn up in headers by chance.
constexpr std::size_t min_credential_bytes = 8;

constexpr std::array authority_variables{
    "AWS_CA_BUNDLE",       "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE",     "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS", "PIP_CERT",          "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"};

std::string first_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return {};
}

void read_patterns(settings_table& table, std::string_view meaning,
                   std::vector<std::string>& hosts) {
  table.read({"hosts", meaning}, hosts);
  for (auto& each : hosts) try {
      each = os::host_pattern{each}.text();
    } catch (const std::invalid_argument& problem) {
      table.refuse("hosts", "has " + in_quotes(each) + ", which " + problem.what());
    }
}

void read_value(settings_table& table, secret& wanted) {
  try {
    wanted.value = read_secret(wanted.reference, own_variables());
    require_fit_credential(wanted.value);
  } catch (const std::runtime_error& error) {
    table.refuse("secret", error.what());
  }
}

credential_settings read_credential(settings_table table, bool reads_secrets) {
  std::optional<secret_reference> reference;
  std::vector<std::string> hosts;
  table.read({"secret", "`file:PATH`, `env:NAME` or `credential:NAME`."}, reference);
  read_patterns(table, "The hosts that get it. Commands may reach them.", hosts);
  table.refuse_unknown_keys();
  if (!reference) table.refuse("secret", "is required");
  if (hosts.empty()) table.refuse("hosts", "must name the hosts that get the secret");
  credential_settings read{{*reference}, std::move(hosts)};
  if (reads_secrets) read_value(table, read.secret);
  return read;
}

}  // namespace

void require_fit_credential(const std::string& value) {
  if (value.size() < min_credential_bytes)
    throw std::runtime_error{"is under 8 bytes, which is too short to be told from other text"};
  if (std::ranges::any_of(value, [](unsigned char byte) { return byte < ' '; }))
    throw std::runtime_error{"has a line break or another control character, which no header can"};
}

void read_hosts(settings_table& table, network_settings& network) {
  table.read({"network", "Lets commands connect to every public address."},
             network.reaches_all_public);
  read_patterns(table,
                "Where commands may connect, as in `example.org`, `*.example.org:443`, "
                "`10.0.0.0/8` or `localhost:5432`.",
                network.hosts);
}

void read_network(settings_table& table, network_settings& network, bool reads_secrets) {
  read_hosts(table, network);
  auto all = table.table({"credentials",
                          "Each is a [secret that commands use and never "
                          "hold](../network.md#let-commands-use-a-token)."});
  for (const auto& name : all.keys()) {
    if (!std::ranges::all_of(
            name, [](unsigned char each) { return std::isalnum(each) != 0 || each == '_'; }) ||
        !is_variable_name(name))
      all.refuse(name, "is not a valid name for a variable");
    network.credentials.insert_or_assign(name, read_credential(all.table(name), reads_secrets));
  }
}

std::string stand_in_for(const std::string& name, const credential_settings& given) {
  constexpr std::string_view telling_start = "standin";
  const auto size = given.secret.value.size();
  std::string made{size >= telling_start.size() + min_credential_bytes ? telling_start : ""};
  while (made.size() < size) made += sha256(name + made);
  return made.substr(0, size);
}

network_access network_access_for(const network_settings& network, bool is_personal) {
  network_access access{
      .hosts = network.hosts,
      .proxy = {first_variable({"http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"}),
                first_variable({"https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"}),
                first_variable({"no_proxy", "NO_PROXY"})},
      .ssh_agent = is_personal ? first_variable({"SSH_AUTH_SOCK"}) : ""};
  for (const auto& [name, each] : network.credentials) {
    access.credentials.push_back({name, stand_in_for(name, each), each.secret.value, each.hosts});
    access.hosts.insert(access.hosts.end(), each.hosts.begin(), each.hosts.end());
  }
  if (network.reaches_all_public) access.hosts.emplace_back(os::every_public_host);
  for (const char* name : authority_variables) {
    const auto path = first_variable({name});
    if (path.starts_with('/') && std::ranges::count(access.authorities, path) == 0)
      access.authorities.push_back(path);
  }
  return access;
}

std::set<std::string> network_variables_in_use() {
  std::set<std::string> names{authority_variables.begin(), authority_variables.end()};
  names.insert({"ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "SSH_AUTH_SOCK", "all_proxy",
                "http_proxy", "https_proxy", "no_proxy"});
  std::erase_if(names,
                [](const std::string& name) { return first_variable({name.c_str()}).empty(); });
  return names;
}

std::string summary_of(const network_settings& network) {
  return network.reaches_all_public ? "with every public host" : "with allowed hosts only";
}

}  // namespace bulkhead
