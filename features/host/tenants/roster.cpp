#include "features/host/tenants/roster.hpp"

#include <fmt/format.h>

#include "base/path.hpp"
#include "base/utf8.hpp"
#include "features/host/previews/address.hpp"
#include "features/host/settings/json_limits.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds expiry_retry{5000};
/// Timers do not follow a clock that is set, or a machine that sleeps.
constexpr milliseconds longest_timer = std::chrono::hours{1};

}  // namespace

roster::roster(host_commons& host, const registry& store) : host_(host), book_(store) {
  for (auto& each : book_.made_on_demand())
    each.is_served ? note_made(each) : unburied_.push_back(std::move(each));
}

roster::~roster() {
  for (const auto& [name, tenant] : host_.tenants) retired_.push_back(tenant);
  for (const auto& each : retired_) {
    if (const auto tenant = each.lock()) tenant->abandon();
  }
}

void roster::require_fit(const settings& resolved) const {
  const auto& tables = tables_of(resolved);
  if (!tables.why_no_workspaces.empty() && why_no_workspaces_.empty() && !templates_.empty() &&
      !made_.empty())
    throw settings_error{"a template cannot be used: " + tables.why_no_workspaces};
  std::set<std::string> workspaces;
  for (const auto& [name, record] : made_) workspaces.emplace(os::folder_of(record.roots.front()));
  for (const auto& each : tables.tenants) {
    if (made_.contains(each.tenant.name))
      throw settings_error{
          fmt::format("tenants.{} has the name of a tenant that was made on demand. Choose "
                      "another, or delete that one first",
                      each.tenant.name)};
    for (const auto* paths : {&each.roots, &each.sandbox.read_roots}) {
      for (const std::string path : *paths) {
        const auto overlaps = [&](const std::string& folder) {
          return os::is_within(path, folder) || os::is_within(folder, path);
        };
        if (std::ranges::none_of(workspaces, overlaps)) continue;
        throw settings_error{
            fmt::format("{} of tenants.{} overlaps the roots of tenants that were made on demand. "
                        "To keep their files, move them elsewhere",
                        path, each.tenant.name)};
      }
    }
  }
}

void roster::reconfigure(const settings& resolved) {
  const auto& tables = tables_of(resolved);
  const auto ids = book_.enrol(tables.tenants);
  templates_ = tables.templates;
  why_no_workspaces_ = tables.why_no_workspaces;
  suspended_.clear();
  auto gone = std::exchange(listed_, {});
  for (auto id = ids.begin(); auto each : tables.tenants) {
    each.tenant.id = *id++;
    gone.erase(*listed_.insert(each.tenant.name).first);
    const auto trouble = host_.troubles.find(each.tenant.name);
    trouble == host_.troubles.end() || trouble->second.is_resolved ? serve(std::move(each))
                                                                   : suspend(each.tenant);
  }
  for (const auto& name : gone) retire(name);
  for (const auto& [name, record] : made_) serve_made(record);
  for (auto& each : std::exchange(unburied_, {})) undertaker_.bury(std::move(each));
  housekeeper_.wake_needed();
}

tenant_settings roster::settings_for(const tenant_record& record) const {
  if (!why_no_workspaces_.empty())
    throw failure{error_class::storage_failed,
                  "host.workspaces or a template cannot be used: " + why_no_workspaces_ + '.'};
  const auto found = templates_.find(record.template_name.value());
  if (found == templates_.end()) {
    throw failure{error_class::invalid_argument, fmt::format("The settings have no template {}.",
                                                             in_quotes(*record.template_name))};
  }
  auto own = found->second;
  own.tenant.name = record.name();
  own.tenant.id = record.id;
  own.roots.assign(record.roots.begin(), record.roots.end());
  apply_limits(record.limits, own.limits);
  return own;
}

void roster::serve(tenant_settings resolved) {
  const auto who = resolved.tenant;
  if (const auto& domain = host_.rules.preview_domain)
    resolved.sandbox.preview_url = preview_url_pattern(*domain, who.id);
  const auto known = host_.tenants.find(who.name);
  if (known != host_.tenants.end() && known->second->identity().id == who.id) {
    known->second->reconfigure(std::move(resolved));
    return housekeeper_.announce_share(*known->second);
  }
  if (known != host_.tenants.end())
    host_.actors.log.write("tenant_replaced", {{"tenant", who.name}});
  retire(who.name);
  host_.tenants.emplace(who.name, std::make_shared<hosted_tenant>(host_, std::move(resolved)));
  names_by_label_[preview_label(who.id)] = who.name;
}

void roster::serve_made(const tenant_record& record) try {
  if (listed_.contains(record.name())) return;
  if (!std::filesystem::is_directory(record.roots.front()))
    throw std::runtime_error{"its root " + record.roots.front() +
                             " is missing. Put it back, and send SIGHUP"};
  serve(settings_for(record));
} catch (const std::exception& trouble) {
  host_.actors.log.write("tenant_trouble", {{"tenant", record.name()}, {"cause", trouble.what()}});
  suspend({.name = record.name(), .id = record.id, .is_made_on_demand = true});
}

void roster::suspend(const tenant_identity& who) {
  retire(who.name);
  suspended_[who.name] = who;
}

std::weak_ptr<hosted_tenant> roster::retire(const std::string& name) {
  suspended_.erase(name);
  const auto entry = host_.tenants.extract(name);
  if (entry.empty()) return {};
  const auto& tenant = entry.mapped();
  names_by_label_.erase(preview_label(tenant->identity().id));
  housekeeper_.book_calls(*tenant);
  tenant->retire();
  std::erase_if(retired_, [](const auto& each) { return each.expired(); });
  return retired_.emplace_back(tenant);
}

const tenant_identity* roster::identity_of(std::string_view name) const {
  if (const auto found = host_.tenants.find(name); found != host_.tenants.end())
    return &found->second->identity();
  const auto found = suspended_.find(name);
  return found != suspended_.end() ? &found->second : nullptr;
}

const tenant_record* roster::record_of(std::string_view name) const {
  const auto found = made_.find(name);
  return found != made_.end() && !listed_.contains(name) ? &found->second : nullptr;
}

const tenant_identity* roster::identity_behind(std::string_view label) const {
  const auto found = names_by_label_.find(label);
  return found != names_by_label_.end() ? identity_of(found->second) : nullptr;
}

std::vector<std::string> roster::names_after(std::string_view name, std::size_t count) const {
  std::set<std::string> names;
  const auto gather = [&](const auto& by_name) {
    auto next = by_name.upper_bound(name);
    for (auto left = count; left > 0 && next != by_name.end(); --left) names.insert(next++->first);
  };
  gather(host_.tenants);
  gather(suspended_);
  return {names.begin(),
          std::next(names.begin(), static_cast<std::ptrdiff_t>(std::min(count, names.size())))};
}

template <class Work, class Value>
void roster::write(Work work, continuation<Value> then) {
  writer_.run(std::move(work), [then = std::move(then)](std::future<Value> outcome) {
    then([&]() -> or_failure<Value> {
      try {
        return outcome.get();
      } catch (const failure& failed) {
        return failed;
      } catch (const std::exception& error) {
        return failure{error_class::storage_failed,
                       fmt::format("It could not be stored: {}.", error.what())};
      }
    }());
  });
}

void roster::make(const std::string& name, const tenant_record& wanted,
                  continuation<tenant_book::grant> then) {
  if (listed_.contains(name))
    throw failure{error_class::conflict, "The settings have a tenant of that name."};
  settings_for(wanted);
  write([this, name, wanted,
         folder = host_.rules.workspaces.value()] { return book_.make(name, wanted, folder); },
        continuation<tenant_book::grant>{
            [this, then = std::move(then)](or_failure<tenant_book::grant> outcome) {
              if (const auto* made = std::get_if<tenant_book::grant>(&outcome)) {
                note_made(made->record);
                serve_made(made->record);
                if (made->is_new)
                  host_.actors.log.write("tenant_made", {{"tenant", made->record.name()}});
              }
              then(std::move(outcome));
            }});
}

const tenant_record& roster::made_named(const std::string& name) const {
  if (const auto* record = record_of(name)) return *record;
  if (!listed_.contains(name)) throw failure{error_class::not_found, "There is no such tenant."};
  throw failure{error_class::conflict,
                "That tenant is in the settings file. Change it there, and send SIGHUP."};
}

void roster::change(const std::string& name, const json& limits,
                    std::optional<std::optional<timestamp>> expiry,
                    continuation<tenant_record> then) {
  const auto edit = [limits, expiry](tenant_record& record) {
    record.limits.merge_patch(limits);
    if (record.limits.is_null()) record.limits = json::object();
    record.expires_at = expiry.value_or(record.expires_at);
  };
  auto rehearsed = made_named(name);
  edit(rehearsed);
  if (rehearsed.limits != made_named(name).limits) settings_for(rehearsed);
  write([this, id = rehearsed.id, edit] { return book_.change(id, edit); },
        continuation<tenant_record>{
            [this, then = std::move(then)](or_failure<tenant_record> outcome) {
              if (const auto* changed = std::get_if<tenant_record>(&outcome)) {
                note_made(*changed);
                serve_made(*changed);
              }
              then(std::move(outcome));
            }});
}

void roster::remove(const std::string& name, continuation<tenant_record> then,
                    bool only_if_expired) {
  const auto edit = [only_if_expired](tenant_record& record) {
    if (only_if_expired && (!record.expires_at || *record.expires_at > wall_clock_now()))
      throw failure{error_class::conflict, "It was given more time meanwhile."};
    record.is_served = false;
  };
  write([this, id = made_.at(name).id, edit] { return book_.change(id, edit); },
        continuation<tenant_record>{
            [this, name, then = std::move(then)](const or_failure<tenant_record>& outcome) {
              const auto* deleted = std::get_if<tenant_record>(&outcome);
              if (deleted == nullptr) return then(outcome);
              note_made(*deleted);
              const bool was_served = !listed_.contains(name);
              host_.actors.log.write("tenant_deleted", {{"tenant", name}});
              undertaker_.bury(*deleted, was_served ? retire(name) : std::weak_ptr<hosted_tenant>{},
                               [then, outcome] { then(outcome); });
            }});
}

void roster::note_made(const tenant_record& record) {
  const auto name = record.name();
  if (const auto before = made_.extract(name); before && before.mapped().expires_at)
    expiries_.erase({*before.mapped().expires_at, name});
  if (record.is_served) made_.emplace(name, record);
  if (record.is_served && record.expires_at) expiries_.emplace(*record.expires_at, name);
  await_expiry();
}

void roster::await_expiry() {
  next_expiry_.reset();
  if (expiries_.empty()) return;
  const auto wait =
      std::clamp(expiries_.begin()->first - wall_clock_now(), milliseconds{0}, longest_timer);
  next_expiry_ = host_.actors.loop.after(wait, [this] {
    const auto [due, name] = *expiries_.begin();
    if (due > wall_clock_now()) return await_expiry();
    next_expiry_ = host_.actors.loop.after(expiry_retry, [this] { await_expiry(); });
    remove(
        name, [](const auto&) {}, true);
  });
}

}  // namespace bulkhead
