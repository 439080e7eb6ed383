#pragma once

/// What the gate lets a sandbox's commands reach.

#include <string>
#include <vector>

namespace bulkhead {

/// A secret that commands use and never hold.
struct credential {
  std::string name;      // Of the variable.
  std::string stand_in;  // What commands see. It has the size of the value.
  std::string value;
  std::vector<std::string> hosts;

  bool operator==(const credential&) const = default;
};

/// The user's own proxy, as their variables name it.
struct proxy_settings {
  std::string for_http;
  std::string for_https;
  std::string exceptions;

  bool operator==(const proxy_settings&) const = default;
};

/// Hosts are written as `os::host_pattern` writes them.
struct network_access {
  std::vector<std::string> hosts;
  std::vector<std::string> lists;  // Files of one folder, with more. They may change at any time.
  std::vector<credential> credentials;
  proxy_settings proxy;
  std::vector<std::string> authorities;  // Files of certificates that the user trusts.
  std::string ssh_agent;                 // The socket of the user's own.

  bool operator==(const network_access&) const = default;
};

}  // namespace bulkhead
