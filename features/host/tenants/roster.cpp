#include "features/host/tenants/roster.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/path.hpp"
#include "base/subordinate_ids.hpp"
#include "base/utf8.hpp"
#include "features/host/settings/json_limits.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds expiry_retry{5000};
/// Timers do not follow a clock that is set, or a machine that sleeps.
constexpr milliseconds longest_timer = std::chrono::hours{1};

/// The owner of its root, which its commands run as. Throws if that has lost the id that it was
/// given.
std::optional<os::user_ids> ids_of(const tenant_record& record, bool are_own_ids_wanted) {
  const auto& root = record.roots.front();
  struct stat status {};
  if (::stat(root.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))
    throw std::runtime_error{"its root " + root + " is missing. Put it back, and send SIGHUP"};
  const auto ids = os::subordinate_owner_of(root);
  if (ids || !record.ids || (!are_own_ids_wanted && status.st_uid == ::geteuid())) return ids;
  if (!os::has_power_over_ids())
    throw std::runtime_error{
        "it has a user id of its own, and the server_start event says why the host has none"};
  throw std::runtime_error{
      fmt::format("its root {} belongs to none of the host's subordinate ids. Give it back to "
                  "{}:{} with `chown -Rh`, and send SIGHUP",
                  root, record.ids->user, record.ids->group)};
}

}  // namespace

roster::roster(host_commons& host, const host_setup& setup, tenant_loops& loops,
               const std::optional<os::id_range>& ids)
    : host_(host), setup_(setup), loops_(loops), book_(host.grants), ids_(ids) {
  for (auto& each : book_.made_on_demand())
    each.is_served ? note_made(each) : unburied_.push_back(std::move(each));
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
  auto gone = std::exchange(listed_, {});
  for (const auto& each : tables.tenants) gone.erase(*listed_.insert(each.tenant.name).first);
  for (const auto& name : gone) retire(name);

  // One visit to each loop, since there may be thousands of tenants.
  std::vector<std::vector<std::function<void(tenant_loop&)>>> orders(host_.directory.loop_count());
  for (auto id = ids.begin(); const auto& each : tables.tenants) {
    orders[host_.directory.place(each.tenant.name, *id)].emplace_back(
        [this, &each, id](tenant_loop& loop) {
          auto own = each;
          own.tenant.id = *id;
          serve_listed(loop, std::move(own));
        });
    ++id;
  }
  for (const auto& [name, record] : made_) {
    if (listed_.contains(name)) continue;
    orders[host_.directory.place(name, record.id)].emplace_back(
        [this, &made = record](tenant_loop& loop) { serve_made(loop, made); });
  }
  for (std::size_t number = 0; number < orders.size(); ++number) {
    loops_.visit(number, [&](tenant_loop& loop) {
      for (const auto& order : orders[number]) order(loop);
      loop.housekeeping().wake_needed();
    });
  }
  for (auto& each : std::exchange(unburied_, {})) undertaker_.bury(std::move(each));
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

void roster::serve_listed(tenant_loop& loop, tenant_settings resolved) {
  const auto trouble = setup_.troubles.find(resolved.tenant.name);
  if (trouble != setup_.troubles.end() && !trouble->second.is_resolved)
    return suspend(loop, resolved.tenant);
  suspended_.erase(resolved.tenant.name);
  loop.serve(std::move(resolved));
}

void roster::serve_made(tenant_loop& loop, const tenant_record& record) try {
  auto resolved = settings_for(record);
  if (ids_of(record, setup_.rules.own_ids))
    resolved.runners.clear();  // A cluster knows only our id.
  suspended_.erase(record.name());
  loop.serve(std::move(resolved));
} catch (const std::exception& trouble) {
  host_.actors.log.write("tenant_trouble", {{"tenant", record.name()}, {"cause", trouble.what()}});
  suspend(loop, {.name = record.name(), .id = record.id, .is_made_on_demand = true});
}

void roster::serve_made(const tenant_record& record) {
  if (listed_.contains(record.name())) return;
  loops_.visit(host_.directory.place(record.name(), record.id),
               [&](tenant_loop& loop) { serve_made(loop, record); });
}

void roster::suspend(tenant_loop& loop, const tenant_identity& who) {
  suspended_.insert(who.name);
  loop.suspend(who);
}

std::weak_ptr<hosted_tenant> roster::retire(const std::string& name) {
  auto leaving = loops_.visit_loop_of(name, [&](tenant_loop& loop) { return loop.retire(name); });
  host_.directory.remove(name);
  suspended_.erase(name);
  return leaving;
}

bool roster::is_served(std::string_view name) const {
  return host_.directory.has(name) && !suspended_.contains(name);
}

const tenant_record* roster::record_of(std::string_view name) const {
  const auto found = made_.find(name);
  return found != made_.end() && !listed_.contains(name) ? &found->second : nullptr;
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
  auto* ids = settings_for(wanted).runners.empty() && ids_ ? &*ids_ : nullptr;
  write(
      [this, name, wanted, ids, folder = setup_.rules.workspaces.value()] {
        return book_.make(name, wanted, folder, ids);
      },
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
