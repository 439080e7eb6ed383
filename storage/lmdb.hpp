#pragma once

/// Owning wrappers for LMDB. Errors, a damaged file among them, throw a `failure` of class
/// `storage_failed`. Damage that makes LMDB fault ends the process, with the same message.

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/failure.hpp"

struct MDB_env;
struct MDB_txn;

namespace bulkhead::lmdb {

/// What to say of the store in `folder`.
failure damage(const std::string& folder, std::string_view symptom);

/// Open one only once in a process: closing a second would drop the locks of the first.
class environment {
 public:
  explicit environment(const std::string& folder);

  /// Its file has been unlinked, so no other process will ever see what is written.
  bool is_deleted() const;
  /// Frees what readers in killed processes pinned.
  void forget_dead_readers() const;

  /// Throws what says so. From now on nothing is written.
  [[noreturn]] void report_damage(std::string_view symptom) const;
  bool is_damaged() const { return symptom_.has_value(); }

 private:
  friend class transaction;

  /// Makes one LMDB call. False if there is no such key or table.
  template <class Call>
  bool attempt(Call call) const;

  /// LMDB never shortens its file. If another has, we can say so and go on, where reading would
  /// fault.
  void require_not_shrunk() const;

  std::string folder_;
  std::string fault_message_;
  int data_file_ = -1;
  mutable std::atomic<std::int64_t> file_bytes_ = 0;  // As last seen.
  mutable std::optional<std::string> symptom_;
  std::unique_ptr<MDB_env, void (*)(MDB_env*)> handle_;
};

enum class table : unsigned {
  free_pages = 0,
  table_names = 1
};  // LMDB's own. `open` gives others.
enum class access { read, write };
enum class order { ascending, descending };

/// Aborts unless committed. It stays on the thread that began it, and its views die with it.
class transaction {
 public:
  transaction(const environment& store, access mode);

  /// A write transaction creates it if need be. It stays open if the transaction commits.
  std::optional<table> open(const char* name);

  std::optional<std::string_view> get(table from, std::string_view key) const;
  void put(table into, std::string_view key, std::string_view value);
  void erase(table from, std::string_view key);

  /// Visits the keys in [first, last) until `visit` returns false. It must not write.
  using visitor = std::function<bool(std::string_view key, std::string_view value)>;
  void scan(table within, std::string_view first, std::string_view last, order direction,
            const visitor& visit) const;

  /// Reads the table, or so many entries at each end of a larger one, to bring out any damage.
  /// Returns how many it has. For read transactions.
  std::size_t verify(table within, std::size_t max_entries) const;

  /// For a read transaction: it differs after any commit.
  std::size_t snapshot() const;

  void commit();

 private:
  class cursor;

  const environment& store_;
  access mode_;
  std::unique_ptr<MDB_txn, void (*)(MDB_txn*)> handle_;
};

}  // namespace bulkhead::lmdb
