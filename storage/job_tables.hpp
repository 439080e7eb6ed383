#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "messages/job.hpp"
#include "storage/lmdb.hpp"

namespace bulkhead {

/// The store's tables, opened once. docs/storage.md describes them.
struct job_schema {
  static constexpr int format_version = 1;

  /// Creates an empty store. Refuses one that is damaged or of a newer format, without writing to
  /// it.
  explicit job_schema(const lmdb::environment& store);

  lmdb::table meta;
  lmdb::table jobs;
  lmdb::table index;
  lmdb::table by_key;
  lmdb::table tenants;

 private:
  /// False if the store is new and `mode` cannot create them.
  bool open_tables(const lmdb::environment& store, lmdb::access mode);
};

/// The index has one group for each state, such as the first two, and the other three.
namespace job_group {
inline constexpr std::string_view running = "running";
inline constexpr std::string_view queued = "queued";
inline constexpr std::string_view lingering = "lingering";  // Ended, with processes left.
inline constexpr std::string_view settled = "settled";      // In the order in which they ended.
inline constexpr std::string_view logged = "logged";        // Those of them that have a log.
}  // namespace job_group

struct job_reference {
  std::uint64_t sequence;
  std::string id;
};

struct tenant_row {
  std::uint64_t stored_bytes = 0;  // The logs of its settled jobs.
  milliseconds retention{};        // As its last server was set.
};

/// One transaction over the tables. It keeps the indexes and totals in step with the records.
class job_tables {
 public:
  job_tables(const lmdb::environment& store, const job_schema& schema, lmdb::access mode);

  bool contains(const std::string& id) const {
    return transaction_.get(schema_.jobs, id).has_value();
  }
  std::optional<job> get(const std::string& id) const;
  std::optional<job> get_by_key(const std::string& tenant, const std::string& key) const;

  struct selection {
    lmdb::order order = lmdb::order::ascending;  // Of creation.
    std::size_t limit = std::numeric_limits<std::size_t>::max();
    std::uint64_t before_sequence = std::numeric_limits<std::uint64_t>::max();
  };
  std::vector<job_reference> select(const std::string& tenant, std::string_view group,
                                    const selection& which) const;
  std::size_t count(const std::string& tenant, std::string_view group) const;
  job_counts counts(const std::string& tenant) const;

  /// The jobs of one tenant or of all that are in the states that `is_wanted` takes, newest first.
  std::vector<job_reference> newest(
      const std::optional<std::string>& tenant,
      const std::function<bool(std::string_view tenant, job_state)>& is_wanted) const;
  /// False only if nothing in its record has the text, in any letter case. It decodes nothing.
  bool may_mention(const std::string& id, const std::string& text) const;

  std::vector<std::string> tenants() const;
  tenant_row tenant(const std::string& id) const;
  void put_tenant(const std::string& id, const tenant_row& row);
  void erase_tenant(const std::string& id) { transaction_.erase(schema_.tenants, id); }

  /// Gives the job its sequence number.
  void insert(job& record);
  void replace(const job& stored, const job& record);
  /// As `replace`, for a record that has another tenant. Its key yields to one that is there.
  void transfer(const job& stored, const job& record);
  void erase(const job& stored);

  /// Throws if a page or a job's record is damaged. Returns the number of jobs.
  std::size_t verify() const;

  /// A write that changes nothing.
  void touch();
  void commit() { transaction_.commit(); }

 private:
  void put(const job& record);
  void unindex(const job& stored);
  void count_log(const job& record, std::int64_t sign);

  const lmdb::environment& store_;
  const job_schema& schema_;
  lmdb::transaction transaction_;
};

}  // namespace bulkhead
