#include "sandbox/network/host_list.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/descriptor.hpp"
#include "base/path.hpp"
#include "base/record.hpp"
#include "base/replace_file.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::os {

host_list host_list::in_file(const std::string& path) try {
  const auto bytes = read_if_exists(path).value_or("");
  std::string_view rest = bytes;
  const auto fields = record::take(rest);
  if (!fields) return {};
  return {fields->every("allowed"), fields->every("refused"), fields->text("unanswered")};
} catch (const std::runtime_error&) {
  return {};
}

void host_list::save(const std::string& path) const {
  record fields{"hosts"};
  for (const auto& each : allowed) fields.add("allowed", each);
  for (const auto& each : refused) fields.add("refused", each);
  make_private_folders(std::string{folder_of(path)});
  replace_file(path, fields.add("unanswered", unanswered).encode(), writers::may_race);
}

std::vector<std::string> hosts_allowed_by(const network_access& network) {
  auto hosts = network.hosts;
  for (const auto& path : network.lists)
    std::ranges::copy(host_list::in_file(path).allowed, std::back_inserter(hosts));
  return hosts;
}

bool reaches_every_public_host(const network_access& network) {
  return std::ranges::count(hosts_allowed_by(network), every_public_host) > 0;
}

bool is_port_of_credential(const network_access& network, std::uint16_t port) {
  return std::ranges::any_of(network.credentials, [&](const credential& each) {
    return std::ranges::count(patterns_in(each.hosts), port, &host_pattern::port) > 0;
  });
}

}  // namespace bulkhead::os
