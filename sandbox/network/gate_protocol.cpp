#include "sandbox/network/gate_protocol.hpp"

#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::os {

record& add_network(record& fields, const network_access& value) {
  bool has_all = false;
  for (const auto& each : value.hosts)
    each == every_public_host ? void(has_all = true) : void(fields.add("host", each));
  for (const auto& path : value.lists) fields.add("host_list", path);
  for (const auto& path : value.authorities) fields.add("authority", path);
  for (const auto& each : value.credentials) {
    fields.add("credential", each.name)
        .add("credential_stand_in", each.stand_in)
        .add("credential_value", each.value);
    for (const auto& pattern : each.hosts) fields.add("credential_host", pattern);
  }
  return fields.add("network", has_all)
      .add("http_proxy", value.proxy.for_http)
      .add("https_proxy", value.proxy.for_https)
      .add("no_proxy", value.proxy.exceptions)
      .add("ssh_agent", value.ssh_agent);
}

network_access read_network(const record& fields) {
  const auto text = [&](const char* name) { return fields.optional_text(name).value_or(""); };
  network_access network{.hosts = fields.every("host"),
                         .lists = fields.every("host_list"),
                         .proxy = {text("http_proxy"), text("https_proxy"), text("no_proxy")},
                         .authorities = fields.every("authority"),
                         .ssh_agent = text("ssh_agent")};
  if (fields.number("network") != 0) network.hosts.emplace_back(every_public_host);
  auto& credentials = network.credentials;
  for (const auto& [name, value] : fields.all()) {
    if (name == "credential") credentials.push_back({value});
    if (credentials.empty()) continue;
    if (name == "credential_stand_in") credentials.back().stand_in = value;
    if (name == "credential_value") credentials.back().value = value;
    if (name == "credential_host") credentials.back().hosts.push_back(value);
  }
  return network;
}

}  // namespace bulkhead::os
