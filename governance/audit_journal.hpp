#pragma once

/// Audit events on their way to the chain. A journal is a file of them, one to a line, which its
/// process keeps locked. It is never synced, so it outlasts a kill but not a power cut.

#include "base/descriptor.hpp"
#include "governance/audit.hpp"

namespace bulkhead {

/// One process's journal, in a new file whenever the last is large or was closed.
class audit_journal {
 public:
  explicit audit_journal(const registry& store) : folder_(store.journals()) {}

  /// Throws `std::system_error` if the event was not taken.
  void append(const audit_event& event);

  bool is_open() const { return static_cast<bool>(file_); }
  /// The next `commit_journals` deletes its file.
  void close() { file_ = {}; }

 private:
  os::descriptor create_locked();

  std::string folder_;
  timestamp named_at_;
  os::descriptor file_;
  std::size_t file_bytes_ = 0;
};

/// One that is damaged becomes an `audit_loss` event.
void append_journal_line(registry::transaction& change, std::string_view line);

/// Puts what any process has journalled into the chain, exactly once wherever this is interrupted,
/// and deletes the journals that are closed. Throws `failure`.
void commit_journals(const registry& store);

}  // namespace bulkhead
