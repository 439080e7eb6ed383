#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "messages/json.hpp"
#include "storage/lmdb.hpp"
#include "storage/state_folder.hpp"

namespace bulkhead {

/// What the operator has granted, as JSON records. docs/storage.md describes them.
///
/// It is an LMDB store apart from the jobs'. A read waits for no writer and sees the last commit of
/// any process, so it can be made for each request. Thread-safe. Errors throw `failure`.
class registry {
 public:
  static constexpr int format_version = 1;

  enum class shelf { tokens };

  /// Open one only once in a process.
  explicit registry(const state_folder& folder);

  class transaction {
   public:
    std::optional<json> get(shelf from, std::string_view key) const;
    /// Those whose keys start with `prefix`, in the order of their keys.
    std::vector<json> all(shelf from, std::string_view prefix = {}) const;
    void put(shelf into, std::string_view key, const json& record);
    void erase(shelf from, std::string_view key);
    void commit() { inner_.commit(); }

   private:
    friend class registry;
    transaction(const registry& owner, lmdb::access mode);
    json parse(std::string_view bytes) const;

    const registry& owner_;
    lmdb::transaction inner_;
  };

  transaction read() const { return {*this, lmdb::access::read}; }
  transaction write() const { return {*this, lmdb::access::write}; }

 private:
  bool open_table(lmdb::access mode);

  lmdb::environment environment_;
  lmdb::table records_{};
};

}  // namespace bulkhead
