#include "features/host/tenants/tenant_book.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/digest.hpp"
#include "base/names.hpp"
#include "base/random_id.hpp"
#include "base/subordinate_ids.hpp"
#include "config/plain_names.hpp"

namespace bulkhead {
namespace {

constexpr record_kind tenant_records{"tenant"};
constexpr std::size_t suffix_length = 10;

void put(registry::transaction& change, const tenant_record& record) {
  json fields{{"id", record.id},
              {"roots", json::array()},
              {"served", record.is_served},
              {"limits", record.limits}};
  for (const auto& root : record.roots) fields["roots"].push_back(os::shown_name(root));
  set_if_present(fields, "template", record.template_name);
  if (const auto& ids = record.ids)
    fields.update({{"user_id", ids->user}, {"group_id", ids->group}});
  set_time(fields, "created_at_ms", record.created_at);
  set_time(fields, "expires_at_ms", record.expires_at);
  change.put(tenant_records, record.id + '/', fields);
}

tenant_record decode(const json& fields) {
  tenant_record record{.id = fields.at("id"),
                       .created_at = get_time<timestamp>(fields, "created_at_ms").value(),
                       .is_served = fields.at("served"),
                       .template_name = get_if_present<std::string>(fields, "template"),
                       .expires_at = get_time<timestamp>(fields, "expires_at_ms"),
                       .limits = fields.at("limits")};
  if (fields.contains("user_id")) record.ids = {fields.at("user_id"), fields.at("group_id")};
  for (const auto& root : fields.at("roots"))
    record.roots.push_back(os::path_meant(root.get<std::string>()));
  return record;
}

std::vector<tenant_record> records_from(const registry::transaction& book,
                                        const std::string& prefix) {
  std::vector<tenant_record> records;
  std::ranges::transform(book.all(tenant_records, prefix), std::back_inserter(records), decode);
  return records;
}

std::vector<tenant_record> records_named(const registry::transaction& book,
                                         const std::string& name) {
  auto records = records_from(book, name + '/');
  std::ranges::move(records_from(book, name + '.'), std::back_inserter(records));
  return records;
}

/// A deleted tenant has its record until its files are gone.
std::set<uid_t> user_ids_in(const registry::transaction& book) {
  std::set<uid_t> all;
  for (const auto& record : records_from(book, {})) {
    for (const auto& ids : {record.ids, os::subordinate_owner_of(record.roots.front())}) {
      if (ids) all.insert(ids->user);
    }
  }
  return all;
}

/// A name that comes back must have the same roots. One that has stayed may gain and lose some.
tenant_record recognise(const registry::transaction& book, const tenant_identity& listed) {
  const auto& name = listed.name;
  auto earlier = records_named(book, name);
  std::erase_if(earlier, [](const tenant_record& each) { return each.template_name.has_value(); });
  const auto& roots = listed.written_roots;
  const auto served = std::ranges::find_if(earlier, &tenant_record::is_served);
  if (served != earlier.end() &&
      std::ranges::find_first_of(served->roots, roots) != served->roots.end())
    return *served;
  if (const auto same = std::ranges::find(earlier, roots, &tenant_record::roots);
      same != earlier.end())
    return *same;
  // It is not random, so that it holds even if the disk does not take the record.
  const auto suffix =
      sha256(fmt::format("{} {}", earlier.size(), fmt::join(roots, " "))).substr(0, suffix_length);
  return {earlier.empty() ? name : name + '.' + suffix, roots, wall_clock_now()};
}

}  // namespace

std::string tenant_record::name() const {
  return std::string{name_in_tenant_id(id)};
}

std::vector<std::string> tenant_book::enrol(const std::vector<tenant_settings>& listed) const {
  auto change = store_.write();
  std::vector<std::string> ids;
  std::vector<tenant_record> changed;
  for (const auto& each : listed) {
    const auto record = recognise(change, each.tenant);
    const auto& roots = each.tenant.written_roots;
    ids.push_back(record.id);
    if (record.is_served && record.roots == roots) continue;
    changed.push_back({record.id, roots, record.created_at, true});
  }
  const std::set<std::string> served{ids.begin(), ids.end()};
  for (const auto& each : records_from(change, {})) {
    if (each.is_served && !each.template_name && !served.contains(each.id))
      changed.push_back({each.id, each.roots, each.created_at, false});
  }
  try {
    for (const auto& each : changed) put(change, each);
    if (!changed.empty()) change.commit();
  } catch (const failure&) {
    // A full disk must not stop the start.
  }
  return ids;
}

std::string tenant_book::id_of(const tenant_settings& listed) const {
  auto change = store_.write();
  const auto record = recognise(change, listed.tenant);
  put(change, record);
  change.commit();
  return record.id;
}

std::optional<tenant_record> tenant_book::last_named(const std::string& name) const {
  auto records = records_named(store_.read(), name);
  std::erase_if(records,
                [](const tenant_record& each) { return each.template_name && !each.is_served; });
  if (records.empty()) return std::nullopt;
  return *std::ranges::max_element(records, {}, [](const tenant_record& each) {
    return std::tuple{each.is_served, !each.template_name, each.created_at};
  });
}

std::vector<tenant_record> tenant_book::made_on_demand() const {
  std::vector<tenant_record> records;
  store_.read().scan(tenant_records, {}, lmdb::order::ascending, [&](const json& fields) {
    if (fields.contains("template")) records.push_back(decode(fields));
    return true;
  });
  return records;
}

tenant_book::grant tenant_book::make(const std::string& name, const tenant_record& wanted,
                                     const std::filesystem::path& workspaces, id_pool* ids) const {
  auto change = store_.write();
  const auto earlier = records_from(change, name + '.');
  const auto same = std::ranges::find_if(
      earlier, [](const tenant_record& each) { return each.template_name && each.is_served; });
  if (same != earlier.end() && same->template_name != wanted.template_name) {
    throw failure{error_class::conflict,
                  fmt::format("There is a tenant {} already, from the template {}.", name,
                              *same->template_name)};
  }
  grant made{.record = same != earlier.end() ? *same : wanted, .is_new = same == earlier.end()};
  if (auto& record = made.record; made.is_new) {
    record.id = name + '.' + os::random_token(suffix_length);
    record.roots = {workspaces / record.id};
    record.created_at = wall_clock_now();
    record.is_served = true;
    os::make_private_folders(workspaces);
    if (ids != nullptr) record.ids = ids->take([&] { return user_ids_in(change); });
    const os::acting_as owner{record.ids};
    os::make_private_folders(record.roots.front());
    os::sync_path(workspaces);
    put(change, record);
  }
  token_record token{.tenant = name, .tenant_id = made.record.id};
  made.token = create_token(change, token);
  change.commit();
  return made;
}

tenant_record tenant_book::change(const std::string& id,
                                  const std::function<void(tenant_record&)>& edit) const {
  auto change = store_.write();
  auto found = records_from(change, id + '/');
  if (found.empty() || !found.front().is_served)
    throw failure{error_class::not_found, "There is no such tenant."};
  edit(found.front());
  put(change, found.front());
  change.commit();
  return found.front();
}

void tenant_book::erase(const std::set<std::string>& ids) const {
  auto change = store_.write();
  for (const auto& id : ids) change.erase(tenant_records, id + '/');
  erase_tokens_for(change, ids);
  change.commit();
}

}  // namespace bulkhead
