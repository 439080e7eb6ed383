#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "storage/lmdb.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead {

/// Whoever owns a kind of record declares it. The name starts its keys, so it must never change.
struct record_kind {
  std::string_view name;
};

/// What the operator has granted, as JSON records. docs/storage.md describes them.
///
/// It is an LMDB store apart from the jobs'. A read waits for no writer and sees the last commit of
/// any process, so it can be made for each request. Thread-safe. Errors throw `failure`.
class registry {
 public:
  static constexpr int format_version = 1;

  /// It is opened, and made if need be, by its first transaction. Have only one in a process.
  explicit registry(const state_folder& folder) : folder_(folder.registry()) {}

  bool exists() const;

  /// A file that is opened for writing after each commit that was announced.
  std::string doorbell() const { return folder_ + "/doorbell"; }
  /// The folder of audit events that are not yet committed.
  std::string journals() const { return folder_ + "/journals"; }

  class transaction {
   public:
    std::optional<json> get(record_kind from, std::string_view key) const;
    /// Those whose keys start with `prefix`, in the order of their keys.
    std::vector<json> all(record_kind from, std::string_view prefix = {}) const;
    /// Until `visit` returns false. It must not write.
    void scan(record_kind from, std::string_view prefix, lmdb::order direction,
              const std::function<bool(json)>& visit) const;

    void put(record_kind into, std::string_view key, const json& record);
    void erase(record_kind from, std::string_view key);

    /// Running servers must look again: this changes `edition`, and the commit rings the doorbell.
    void announce();
    std::string edition() const;

    std::size_t snapshot() const { return inner_.snapshot(); }
    void commit();

   private:
    friend class registry;
    transaction(const registry& owner, lmdb::access mode);
    json parse(std::string_view bytes) const;

    const registry& owner_;
    lmdb::transaction inner_;
    bool is_announced_ = false;
  };

  transaction read() const { return {*this, lmdb::access::read}; }
  transaction write() const { return {*this, lmdb::access::write}; }

 private:
  const lmdb::environment& opened() const;
  bool open_table(lmdb::access mode) const;

  std::string folder_;
  mutable std::mutex opening_;
  mutable std::optional<lmdb::environment> environment_;
  mutable std::optional<lmdb::table> records_;
};

}  // namespace bulkhead
