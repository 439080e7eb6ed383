#pragma once

/// The sandbox's resolver. It answers for any name with a made-up address, by which the gate later
/// knows what a connection is meant for. Only an allowed name is ever looked up outside.

#include <boost/asio/thread_pool.hpp>
#include <map>

#include "base/descriptor.hpp"
#include "sandbox/network/program/async.hpp"
#include "sandbox/network/program/rules.hpp"

namespace bulkhead::gate {

class names {
 public:
  struct lookup {
    std::vector<os::ip_address> addresses;
    int error = 0;  // Of `getaddrinfo`.
    steady_clock::time_point made_at;
  };

  /// A proxy may know names that the machine does not.
  names(executor on, const rules& allowed, bool has_proxy)
      : executor_(std::move(on)), rules_(allowed), has_proxy_(has_proxy) {}

  os::destination destination_at(const os::endpoint& given) const;
  task<lookup> look_up(std::string name);

  /// Each answers until its other side is gone.
  task<> serve_datagrams(os::descriptor socket);
  task<> serve_packets(os::descriptor socket);
  task<> serve_stream(tcp::socket socket);

 private:
  struct given_name {
    std::string name;
    std::size_t last_turn = 0;
  };

  /// Empty for what is no question.
  task<std::string> answer(std::string query, std::size_t max_bytes);
  os::ip_address stand_in_for(const std::string& name);
  executor workers();

  const executor executor_;
  const rules& rules_;
  const bool has_proxy_;
  std::map<os::ip_address, given_name> stand_ins_;
  std::size_t stand_ins_given_ = 0;
  std::map<std::string, lookup> lookups_;
  std::optional<asio::thread_pool> workers_;
  std::size_t open_questions_ = 0;
};

}  // namespace bulkhead::gate
