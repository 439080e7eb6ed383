#pragma once

/// Where a command runs: in the sandbox as it stands now or, with the user's leave, outside.

#include "governance/grants.hpp"
#include "tools/tool.hpp"

namespace bulkhead {

/// Whether the client has just shown the user this very call, and they have said yes.
enum class leave { must_be_had, is_given };

class clearance {
 public:
  /// Takes `command` out of the sandbox if the call wishes that. Throws a `failure` for a wish that
  /// nobody could grant.
  clearance(const arguments& given, launch& command, const workspace& place, leave from_client);

  static parameter wish_parameter();

  /// Blocks. Throws a `failure` that asks the user, if the command needs their leave and lacks it.
  launch cleared(launch command) const;

 private:
  const workspace& place_;
  const leave from_client_;
  std::optional<outside_request> request_;
  std::vector<std::string> wanted_env_;
};

}  // namespace bulkhead
