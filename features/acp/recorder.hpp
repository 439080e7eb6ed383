#pragma once

#include "features/acp/codec.hpp"
#include "governance/audit_queue.hpp"
#include "governance/redaction.hpp"

namespace bulkhead::acp {

/// Puts the events of one run into the audit chain, as hashes.
class recorder {
 public:
  recorder(const registry& store, std::string workspace, const std::vector<std::string>& secrets);

  /// `sender` is "editor", "agent" or "bulkhead". Returns the payload's hash. Throws `failure` if
  /// it cannot be recorded.
  std::string record(const char* sender, const event& message,
                     const std::string& request_hash = {});

  bool is_behind() { return queue_.is_behind(); }

 private:
  const registry& store_;
  audit_queue queue_{store_};
  std::string workspace_;
  std::string run_;
  redactor secrets_;
  std::uint64_t sequence_ = 0;
};

}  // namespace bulkhead::acp
