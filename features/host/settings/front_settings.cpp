#include "features/host/settings/front_settings.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>

#include "base/utf8.hpp"
#include "config/plain_names.hpp"
#include "config/settings_table.hpp"

namespace bulkhead {
namespace {

void read_hosts(settings_table table, front_settings& front) {
  for (const auto& name : table.keys()) {
    if (!is_plain_name(name))
      table.refuse(name, fmt::format("cannot be a host: a name is {}", plain_name_rule));
    std::string written;
    table.read(
        {name,
         "The address and port of a host's own nginx, or on this machine of the host itself."},
        written);
    const auto address = http::authority::parse(written);
    if (!address || address->port.value_or(0) == 0)
      table.refuse(name, R"(must be an address and a port, such as "10.0.0.1:443")");
    // nginx would take two such names for one.
    if (!front.hosts.emplace(boost::to_lower_copy(name), *address).second)
      table.refuse(name, "differs from another host only in letter case");
  }
}

void read_routes(settings_table table, front_settings& front) {
  for (const auto& name : table.keys()) {
    if (!is_tenant_name(name))
      table.refuse(name, fmt::format("cannot be a tenant: a name is {}", tenant_name_rule));
    auto& host = front.host_of_tenant[name];
    table.read({name, "The name of that tenant's host."}, host);
    boost::to_lower(host);
    if (!front.hosts.contains(host))
      table.refuse(name, fmt::format("names {}, which is not in [front.hosts]", in_quotes(host)));
  }
}

}  // namespace

std::optional<front_settings> read_front(settings_table table) {
  if (!table.exists()) return std::nullopt;
  front_settings front;
  std::string written;
  table.read({"public_url", "The https address that clients use."}, written);
  read_hosts(table.table("hosts"), front);
  if (front.hosts.empty()) table.refuse("hosts", R"(must name a host, such as a = "10.0.0.1:443")");
  read_routes(table.table("tenants"), front);
  table.read({"authority",
              "The PEM file by which the hosts' certificates are checked. The default is the "
              "system's, and no TLS if all hosts are on loopback."},
             front.authority);
  if (!front.authority &&
      !std::ranges::all_of(front.hosts, [](const auto& each) { return each.second.is_loopback(); }))
    front.authority = "/etc/ssl/certs/ca-certificates.crt";
  front.nginx = read_nginx(table);
  const auto url = http::url::parse(written);
  if (!url || !url->is_secure || url->target != "/")
    table.refuse("public_url",
                 R"(must be https and a host with no path, such as "https://mcp.example.com")");
  front.public_url = *url;
  return front;
}

}  // namespace bulkhead
