#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/secret_mask.hpp"

namespace bulkhead {

/// Replaces secrets that it was told of, and what has the look of a credential, by "[redacted]".
/// It catches accidents: a server that wants to leak can encode what it knows.
class redactor {
 public:
  explicit redactor(const std::vector<std::string>& secrets = {});

  void clean(std::string& text) const;
  /// MCP's own words stay, even if a secret is one of them.
  void clean(json& value, bool is_free_form = false) const;

 private:
  void remove_known(std::string& text) const;

  os::secret_mask known_;
};

}  // namespace bulkhead
