#include "storage/lmdb.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <lmdb.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/descriptor.hpp"
#include "base/failure.hpp"
#include "storage/exit_on_fault.hpp"

namespace bulkhead::lmdb {
namespace {

/// Address space, not disk. Every process must use the same.
constexpr std::size_t map_bytes = std::size_t{64} << 30;

bool means_damage(int status) {
  return status == MDB_INVALID || status == MDB_CORRUPTED || status == MDB_PAGE_NOTFOUND ||
         status == MDB_VERSION_MISMATCH || status == MDB_CURSOR_FULL || status == MDB_INCOMPATIBLE;
}

MDB_val value_of(std::string_view bytes) {
  return {bytes.size(), const_cast<char*>(bytes.data())};
}

std::string_view view_of(const MDB_val& value) {
  return {static_cast<const char*>(value.mv_data), value.mv_size};
}

/// If it reaches past the file, that is to fault here and not in its reader.
int touching(int status, const MDB_val& value) {
  if (status == MDB_SUCCESS && value.mv_size > 0) {
    [[maybe_unused]] const volatile char last = view_of(value).back();
  }
  return status;
}

MDB_dbi id_of(table handle) {
  return static_cast<MDB_dbi>(handle);
}

/// LMDB writes its lock file through a map, where a full disk is a signal and not an error.
void reserve_lock_file(const std::string& folder) {
  constexpr off_t lock_file_bytes = 8192;
  const auto file = os::open_file(folder + "/lock.mdb", O_RDWR | O_CREAT);
  if (::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, lock_file_bytes) != 0 && errno == ENOSPC) {
    os::throw_errno(folder);
  }
}

}  // namespace

template <class Call>
bool environment::attempt(Call call) const {
  const exit_on_fault guard{fault_message_};
  const int status = call();
  if (status == MDB_SUCCESS || status == MDB_NOTFOUND) return status == MDB_SUCCESS;
  if (means_damage(status)) report_damage(mdb_strerror(status));
  throw failure{error_class::storage_failed,
                fmt::format("The store failed: {}. Check the disk that holds the state folder.",
                            mdb_strerror(status))};
}

environment::environment(const std::string& folder)
    : folder_(folder),
      fault_message_(damage(folder, "it is cut short, or a page is not what it should be").message),
      handle_(nullptr, mdb_env_close) {
  reserve_lock_file(folder);
  MDB_env* created = nullptr;
  attempt([&] { return mdb_env_create(&created); });
  handle_.reset(created);
  mdb_env_set_mapsize(created, map_bytes);
  mdb_env_set_maxdbs(created, 32);
  mdb_env_set_assert(created, [](MDB_env*, const char*) { exit_on_fault::trip(); });
  attempt([&] { return mdb_env_open(created, folder.c_str(), MDB_NOTLS | MDB_NORDAHEAD, 0600); });
  mdb_env_get_fd(created, &data_file_);
  ::fcntl(data_file_, F_SETFD, FD_CLOEXEC);  // LMDB leaves this one inheritable.
  forget_dead_readers();
}

bool environment::is_deleted() const {
  struct stat status {};
  return ::fstat(data_file_, &status) == 0 && status.st_nlink == 0;
}

void environment::require_not_shrunk() const {
  const auto earlier = file_bytes_.load();
  struct stat status {};
  os::checked(::fstat(data_file_, &status), folder_);
  if (status.st_size < earlier) report_damage("it is cut short");
  if (status.st_size > earlier) file_bytes_ = status.st_size;
}

void environment::forget_dead_readers() const {
  attempt([&] { return mdb_reader_check(handle_.get(), nullptr); });
}

void environment::report_damage(std::string_view symptom) const {
  if (!symptom_) symptom_ = symptom;
  throw damage(folder_, *symptom_);
}

failure damage(const std::string& folder, std::string_view symptom) {
  return {error_class::storage_failed,
          fmt::format("The store {}/data.mdb is damaged ({}), and is left as it is. Restore it "
                      "from a backup, or use another --state-dir. Running jobs go on, and their "
                      "logs are in the state folder under jobs/.",
                      folder, symptom)};
}

class transaction::cursor {
 public:
  cursor(const transaction& owner, table within) : store_(owner.store_) {
    store_.attempt([&] { return mdb_cursor_open(owner.handle_.get(), id_of(within), &handle_); });
  }
  cursor(const cursor&) = delete;
  cursor& operator=(const cursor&) = delete;
  ~cursor() { mdb_cursor_close(handle_); }

  /// False if there is nothing there.
  bool move(MDB_cursor_op to) {
    return store_.attempt(
        [&] { return touching(touching(mdb_cursor_get(handle_, &key, &value, to), key), value); });
  }

  MDB_val key{};
  MDB_val value{};

 private:
  const environment& store_;
  MDB_cursor* handle_ = nullptr;
};

transaction::transaction(const environment& store, access mode)
    : store_(store), mode_(mode), handle_(nullptr, mdb_txn_abort) {
  if (mode == access::write && store.symptom_) store.report_damage({});
  store.require_not_shrunk();
  MDB_txn* begun = nullptr;
  store.attempt([&] {
    return mdb_txn_begin(store.handle_.get(), nullptr, mode == access::read ? MDB_RDONLY : 0,
                         &begun);
  });
  handle_.reset(begun);
}

std::optional<table> transaction::open(const char* name) {
  MDB_dbi id = 0;
  const unsigned flags = mode_ == access::write ? MDB_CREATE : 0;
  if (!store_.attempt([&] { return mdb_dbi_open(handle_.get(), name, flags, &id); }))
    return std::nullopt;
  return table{id};
}

std::optional<std::string_view> transaction::get(table from, std::string_view key) const {
  auto wanted = value_of(key);
  MDB_val value{};
  if (!store_.attempt(
          [&] { return touching(mdb_get(handle_.get(), id_of(from), &wanted, &value), value); }))
    return std::nullopt;
  return view_of(value);
}

void transaction::put(table into, std::string_view key, std::string_view value) {
  auto stored_key = value_of(key);
  auto stored_value = value_of(value);
  store_.attempt(
      [&] { return mdb_put(handle_.get(), id_of(into), &stored_key, &stored_value, 0); });
}

void transaction::erase(table from, std::string_view key) {
  auto doomed = value_of(key);
  store_.attempt([&] { return mdb_del(handle_.get(), id_of(from), &doomed, nullptr); });
}

void transaction::scan(table within, std::string_view first, std::string_view last, order direction,
                       const visitor& visit) const {
  cursor at{*this, within};
  const bool ascending = direction == order::ascending;
  at.key = value_of(ascending ? first : last);
  bool at_key = at.move(MDB_SET_RANGE);
  if (!ascending) at_key = at.move(at_key ? MDB_PREV : MDB_LAST);
  while (at_key && view_of(at.key) >= first && view_of(at.key) < last &&
         visit(view_of(at.key), view_of(at.value))) {
    at_key = at.move(ascending ? MDB_NEXT : MDB_PREV);
  }
}

std::size_t transaction::verify(table within, std::size_t max_entries) const {
  MDB_stat recorded{};
  store_.attempt([&] { return mdb_stat(handle_.get(), id_of(within), &recorded); });
  cursor at{*this, within};
  const auto has_as_recorded = [&](MDB_cursor_op start, MDB_cursor_op step) {
    std::size_t count = 0;
    for (bool at_key = at.move(start); at_key && count < max_entries; at_key = at.move(step))
      ++count;
    return count == std::min(recorded.ms_entries, max_entries);
  };
  if (!has_as_recorded(MDB_FIRST, MDB_NEXT) || !has_as_recorded(MDB_LAST, MDB_PREV)) {
    store_.report_damage("a table does not have the entries that it should");
  }
  return recorded.ms_entries;
}

std::size_t transaction::snapshot() const {
  return mdb_txn_id(handle_.get());
}

void transaction::commit() {
  store_.attempt([&] { return mdb_txn_commit(handle_.release()); });
}

}  // namespace bulkhead::lmdb
