#include "storage/registry.hpp"

#include <fmt/core.h>

#include "base/random_id.hpp"
#include "base/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view version_key = "format_version";
constexpr std::string_view edition_key = "edition";

std::string key_of(record_kind kind, std::string_view key) {
  return fmt::format("{}/{}", kind.name, key);
}

}  // namespace

bool registry::exists() const {
  std::error_code unreachable;
  return std::filesystem::exists(folder_, unreachable);
}

const lmdb::environment& registry::opened() const try {
  const std::lock_guard lock{opening_};
  if (!environment_) {
    os::make_private_folders(folder_);
    os::open_file(doorbell(), O_RDONLY | O_CREAT);
    environment_.emplace(folder_);
  }
  if (!records_ && !open_table(lmdb::access::read)) open_table(lmdb::access::write);
  return *environment_;
} catch (const std::system_error& error) {
  throw failure{error_class::storage_failed,
                fmt::format("The registry cannot be opened: {}.", error.what())};
}

bool registry::open_table(lmdb::access mode) const {
  lmdb::transaction opening{*environment_, mode};
  const auto table = opening.open("records");
  if (!table) return false;
  const auto ours = std::to_string(format_version);
  if (mode == lmdb::access::write && !opening.get(*table, version_key))
    opening.put(*table, version_key, ours);
  const auto version = opening.get(*table, version_key);
  if (!version) environment_->report_damage("it has no format version");
  if (version != ours) {
    throw failure{
        error_class::storage_failed,
        fmt::format("The registry has format version {}, from a newer release; this one reads "
                    "version {}. It was left as it is.",
                    printable(*version), ours)};
  }
  opening.commit();
  records_ = table;
  return true;
}

registry::transaction::transaction(const registry& owner, lmdb::access mode)
    : owner_(owner), inner_(owner.opened(), mode) {
  // Otherwise a revocation would go to a new store, and we would go on reading the old.
  if (!owner.environment_->is_deleted()) return;
  throw failure{error_class::storage_failed,
                "The registry was deleted or replaced while this server ran. Restart the server."};
}

json registry::transaction::parse(std::string_view bytes) const {
  auto record = json::parse(bytes, nullptr, false);
  if (!record.is_object()) owner_.environment_->report_damage("a record is not JSON");
  return record;
}

std::optional<json> registry::transaction::get(record_kind from, std::string_view key) const {
  constexpr std::size_t longest_key = 400;  // LMDB takes a longer one for an error.
  const auto bytes =
      key.size() <= longest_key ? inner_.get(*owner_.records_, key_of(from, key)) : std::nullopt;
  return bytes ? std::optional<json>{std::in_place, parse(*bytes)} : std::nullopt;
}

std::vector<json> registry::transaction::all(record_kind from, std::string_view prefix) const {
  std::vector<json> records;
  scan(from, prefix, lmdb::order::ascending, [&](json record) {
    records.push_back(std::move(record));
    return true;
  });
  return records;
}

void registry::transaction::scan(record_kind from, std::string_view prefix, lmdb::order direction,
                                 const std::function<bool(json)>& visit) const {
  const auto first = key_of(from, prefix);
  inner_.scan(*owner_.records_, first, first + '\xff', direction,
              [&](std::string_view, std::string_view value) { return visit(parse(value)); });
}

void registry::transaction::put(record_kind into, std::string_view key, const json& record) {
  inner_.put(*owner_.records_, key_of(into, key), to_line(record));
}

void registry::transaction::erase(record_kind from, std::string_view key) {
  inner_.erase(*owner_.records_, key_of(from, key));
}

void registry::transaction::announce() {
  inner_.put(*owner_.records_, edition_key, os::random_token(16));
  is_announced_ = true;
}

std::string registry::transaction::edition() const {
  return std::string{inner_.get(*owner_.records_, edition_key).value_or("")};
}

void registry::transaction::commit() {
  inner_.commit();
  if (is_announced_) os::open_if_exists(owner_.doorbell(), O_WRONLY);
}

}  // namespace bulkhead
