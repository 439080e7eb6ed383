#pragma once

/// Passes on HTTP/1 a message at a time, where the gate must change it: for a host that has a
/// credential, and for a proxy that takes no tunnel to port 80.

#include "sandbox/network/program/authority.hpp"
#include "sandbox/network/program/proxy.hpp"

namespace boost::asio::ssl {
class context;
}

namespace bulkhead::gate {

/// Both sides of opened TLS.
class tls_opener {
 public:
  /// `authorities` are the files that vouch for servers, besides the machine's.
  tls_opener(const std::string& folder, std::vector<std::string> authorities);
  ~tls_opener();

  asio::ssl::context toward_command(const std::string& server) const;
  asio::ssl::context& toward_servers();

 private:
  authority authority_;
  std::vector<std::string> authorities_;
  std::unique_ptr<asio::ssl::context> toward_servers_;
};

struct exchange_terms {
  os::destination server;
  std::vector<credential> credentials;
  tls_opener* tls = nullptr;
  std::function<void(const std::string&)> tell_trouble;  // Before the command has it in a response.
  std::optional<proxy> by;  // The other end is this proxy, and not the server.
};

/// Throws `gate_failure` for trouble that no response can tell of.
task<> exchange(tcp::socket& inside, tcp::socket& outside, exchange_terms terms);

}  // namespace bulkhead::gate
