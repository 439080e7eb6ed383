#pragma once

#include <map>
#include <string>
#include <vector>

#include "config/settings.hpp"

namespace bulkhead {

/// The secrets as the server will find them: through systemd if the settings describe a service,
/// and otherwise through our own environment. Nothing is thrown, and our environment is left alone,
/// since we may be root and the service's is not meant for root.
struct secret_survey {
  explicit secret_survey(const settings& chosen);

  variable_map service_variables;             // From `service.environment_file`.
  std::map<std::string, std::string> values;  // By the keys that name them.
  std::vector<std::string> faults;
};

}  // namespace bulkhead
