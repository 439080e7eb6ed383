#pragma once

#include "features/a2a/codec.hpp"
#include "features/a2a/settings.hpp"
#include "governance/audit.hpp"

namespace bulkhead::a2a {

struct whole_task {
  a2a::task task;
  task_content content;
};

/// What other agents have sent, in quarantine. It is stored and shown, and has no way to a job, a
/// root or an agent. Thread-safe. Methods block, and throw `failure`.
///
/// A `caller` sees only its own tasks. With none, it is the operator who asks.
class inbox {
 public:
  using viewer = std::optional<std::string>;

  inbox(const registry& store, a2a_settings limits) : store_(store), limits_(limits) {}

  /// A repeated message changes nothing. To make room, a final task is deleted.
  whole_task accept(const std::string& caller, const message& sent) const;

  whole_task get(const viewer& caller, const std::string& id) const;
  bool is_waiting(const std::string& id) const;

  /// The newest change first.
  std::vector<task> list(const viewer& caller) const;

  whole_task cancel(const std::string& caller, const std::string& id) const;
  whole_task reject(const std::string& who, const std::string& id, const std::string& reason) const;
  whole_task reply(const std::string& who, const std::string& id, const json& artifacts) const;

 private:
  whole_task end(audit_event event, const viewer& caller,
                 const std::function<void(whole_task&)>& settle) const;
  void make_room(registry::transaction& change, const std::string& caller) const;

  const registry& store_;
  a2a_settings limits_;
};

}  // namespace bulkhead::a2a
