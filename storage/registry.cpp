#include "storage/registry.hpp"

#include <fmt/core.h>

#include <array>

#include "messages/utf8.hpp"

namespace bulkhead {
namespace {

constexpr std::string_view version_key = "format_version";
constexpr std::array shelf_names{"token"};

std::string key_of(registry::shelf which, std::string_view key) {
  return fmt::format("{}/{}", shelf_names.at(static_cast<std::size_t>(which)), key);
}

std::string created(const std::string& folder) {
  os::make_private_folders(folder);
  return folder;
}

}  // namespace

registry::registry(const state_folder& folder) : environment_(created(folder.registry())) {
  if (!open_table(lmdb::access::read)) open_table(lmdb::access::write);
}

bool registry::open_table(lmdb::access mode) {
  lmdb::transaction opening{environment_, mode};
  const auto table = opening.open("records");
  if (!table) return false;
  records_ = *table;
  const auto ours = std::to_string(format_version);
  if (mode == lmdb::access::write && !opening.get(records_, version_key))
    opening.put(records_, version_key, ours);
  const auto version = opening.get(records_, version_key);
  if (!version) environment_.report_damage("it has no format version");
  if (version != ours) {
    throw failure{
        error_class::storage_failed,
        fmt::format("The registry has format version {}, from a newer release; this one reads "
                    "version {}. It was left as it is.",
                    printable(*version), ours)};
  }
  opening.commit();
  return true;
}

registry::transaction::transaction(const registry& owner, lmdb::access mode)
    : owner_(owner), inner_(owner.environment_, mode) {
  // Otherwise a revocation would go to a new store, and we would go on reading the old.
  if (!owner.environment_.is_deleted()) return;
  throw failure{error_class::storage_failed,
                "The registry was deleted or replaced while this server ran. Restart the server."};
}

json registry::transaction::parse(std::string_view bytes) const {
  auto record = json::parse(bytes, nullptr, false);
  if (!record.is_object()) owner_.environment_.report_damage("a record is not JSON");
  return record;
}

std::optional<json> registry::transaction::get(shelf from, std::string_view key) const {
  constexpr std::size_t longest_key = 400;  // LMDB takes a longer one for an error.
  const auto bytes =
      key.size() <= longest_key ? inner_.get(owner_.records_, key_of(from, key)) : std::nullopt;
  return bytes ? std::optional<json>{std::in_place, parse(*bytes)} : std::nullopt;
}

std::vector<json> registry::transaction::all(shelf from, std::string_view prefix) const {
  std::vector<json> records;
  const auto first = key_of(from, prefix);
  inner_.scan(owner_.records_, first, first + '\xff', lmdb::order::ascending,
              [&](std::string_view, std::string_view value) {
                records.push_back(parse(value));
                return true;
              });
  return records;
}

void registry::transaction::put(shelf into, std::string_view key, const json& record) {
  inner_.put(owner_.records_, key_of(into, key), to_line(record));
}

void registry::transaction::erase(shelf from, std::string_view key) {
  inner_.erase(owner_.records_, key_of(from, key));
}

}  // namespace bulkhead
