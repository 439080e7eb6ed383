#pragma once

#include "sandbox/network/program/coupling.hpp"
#include "sandbox/network/program/exchange.hpp"
#include "sandbox/network/program/names.hpp"
#include "sandbox/network/program/permits.hpp"

namespace bulkhead::gate {

/// What all of a gate's connections work with.
struct services {
  const network_access& network;
  gate::rules& rules;
  gate::permits& permits;
  gate::names& names;
  tls_opener* tls;  // Null if there are no credentials.
};

/// One connection from a command to the outside.
class passage {
 public:
  passage(const executor& on, services with, os::packet request);

  task<> run();

  /// Ends it if its host is no longer allowed.
  void review();
  void cut();
  /// Whether it leads to a server of ssh that has sent this.
  bool has_been_sent(std::string_view bytes) const {
    return is_open_ && ssh_greeting_.find(bytes) != std::string::npos;
  }

 private:
  task<bool> find_addresses();
  task<> connect();
  task<> dial(std::vector<os::ip_address> addresses, std::uint16_t port);
  task<> carry();
  bool is_allowed();

  const services with_;
  coupling coupling_;
  const os::destination wanted_;
  std::vector<os::ip_address> addresses_;  // Those that are allowed, and then the one in use.
  std::optional<proxy> proxy_;             // Only one that takes each request, with no tunnel.
  tcp::socket inside_;
  tcp::socket outside_;
  std::string ssh_greeting_;
  bool is_open_ = false;
};

}  // namespace bulkhead::gate
