#pragma once

#include <map>

#include "base/time.hpp"
#include "sandbox/network/host_list.hpp"
#include "sandbox/network/host_pattern.hpp"

namespace bulkhead::gate {

/// Which destinations are allowed, as of the last `reload`.
class rules {
 public:
  explicit rules(const network_access& given) : given_(given) { reload(); }

  void reload();

  /// For a name, that leaves open whether its addresses are.
  bool allows(const os::destination& wanted);
  /// For one that an allowed name has led to.
  bool allows_address(const os::endpoint& found);
  bool allows_looking_up(const std::string& name) const;
  bool is_public(const os::ip_address& address);

  bool was_refused_by_user(const os::destination& wanted) const;
  /// It changes each time that a question about that host gets no answer.
  std::string last_unanswered(const std::string& label) const;

  /// Over a connection in the clear, only those whose hosts name its port.
  std::vector<credential> credentials_for(const os::destination& wanted, bool has_tls) const;

 private:
  struct range {
    os::ip_address address;
    unsigned prefix_bits;
  };

  bool is_named(const os::destination& wanted) const;
  void find_own_addresses();

  const network_access& given_;
  std::vector<os::host_list> lists_;
  std::vector<os::host_pattern> allowed_;
  bool allows_all_public_ = false;
  std::vector<range> own_addresses_;
  steady_clock::time_point own_addresses_found_at_;
};

}  // namespace bulkhead::gate
