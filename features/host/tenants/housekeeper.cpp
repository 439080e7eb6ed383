#include "features/host/tenants/housekeeper.hpp"

#include <malloc.h>

#include "actors/actor_kind.hpp"
#include "config/plain_names.hpp"
#include "sandbox/control_group.hpp"
#include "sandbox/ledger.hpp"
#include "sandbox/namespaces.hpp"
#include "sandbox/share_watch.hpp"

namespace bulkhead {
namespace {

/// So many stay awake, however idle they are.
constexpr std::size_t max_idle_awake_in_all = 128;
constexpr milliseconds between_bookings{2000};
/// Soon, since memory that a burst has spread itself over is never all given back.
constexpr milliseconds between_bedtimes{100};

bool has_live_jobs(const usage_by_tenant& usage, const std::string& id) {
  const auto found = usage.find(id);
  if (found == usage.end()) return false;
  const auto& jobs = found->second.jobs;
  return jobs.running + jobs.queued + jobs.lingering > 0;
}

}  // namespace

housekeeper::housekeeper(loop_commons& home)
    : home_(home), max_idle_awake_(max_idle_awake_in_all / host_.directory.loop_count()) {
  home_.on_activity = [this](const std::string& name) {
    awake_.insert(name);
    if (!next_booking_)
      next_booking_ = home_.loop.events.after(between_bookings, [this] { book_all_calls(); });
    if (!bedtime_ && awake_.size() > max_idle_awake_) plan_bedtime();
  };
}

housekeeper::~housekeeper() {
  home_.on_activity = [](const auto&) {};
  for (const auto& [name, tenant] : home_.tenants) book_calls(*tenant);
}

void housekeeper::wake_needed() {
  for (std::size_t count = 0; const auto& [name, tenant] : home_.tenants) {
    if (!tenant->identity().is_made_on_demand && count++ < max_idle_awake_) wake(*tenant);
  }
  question_ = host_.actors.measure_usage([this](const or_failure<usage_by_tenant>& outcome) {
    const auto* usage = std::get_if<usage_by_tenant>(&outcome);
    if (usage == nullptr)
      question_ = home_.loop.events.after(between_bookings, [this] { wake_needed(); });
    for (const auto& [name, tenant] : home_.tenants) {
      if (usage == nullptr || !has_live_jobs(*usage, tenant->identity().id)) continue;
      wake(*tenant);
      announce_share(*tenant);
    }
  });
}

void housekeeper::wake(hosted_tenant& tenant) const try {
  tenant.wake();
} catch (const std::exception& error) {
  host_.actors.log.write("tenant_trouble",
                         {{"tenant", tenant.identity().name}, {"cause", error.what()}});
}

void housekeeper::announce_share(const hosted_tenant& tenant) {
  if (tenant.group() == nullptr) return;
  limiter_.run(
      [cell = tenant.group()->place.sandbox->cell] {
        os::tenant_control_group{cell}.limit_memory();
      },
      [](const auto&) {});
  chores_.run(
      [cell = tenant.group()->place.sandbox->cell] {
        if (auto spaces = os::shared_namespaces::if_standing(cell.folder))
          spaces->holder().send(os::share_watch::message("share", cell.share.value()));
      },
      [](const auto&) {});
}

void housekeeper::book_calls(hosted_tenant& tenant) {
  const auto calls = tenant.take_call_count();
  if (calls == 0) return;
  chores_.run(
      [calls, folder = host_.state.sandbox(tenant.identity().id)] {
        os::make_private_folders(folder);
        os::add_to_ledger(folder, {.calls = calls});
      },
      [](const auto&) {});
}

void housekeeper::book_all_calls() {
  next_booking_.reset();
  for (const auto& name : awake_) {
    if (const auto found = home_.tenants.find(name); found != home_.tenants.end())
      book_calls(*found->second);
  }
  if (awake_.size() > max_idle_awake_ && !bedtime_) plan_bedtime();
  if (std::exchange(has_freed_memory_, false))
    chores_.run([] { ::malloc_trim(0); }, [](const auto&) {});
}

std::vector<std::string> housekeeper::longest_idle() {
  std::erase_if(awake_, [this](const std::string& name) { return !home_.tenants.contains(name); });
  std::set<std::string> working;
  for (const auto& actor : host_.actors.census()) {
    if (actor.kind != kinds::tenant.name && actor.kind != kinds::budget.name &&
        actor.kind != kinds::session.name)
      working.insert(actor.tenant);
  }
  std::multimap<steady_clock::time_point, std::string> idle;
  for (const auto& name : awake_) {
    const auto& tenant = *home_.tenants.at(name);
    if (const auto since = tenant.idle_since(); since && !working.contains(name))
      idle.emplace(*since, tenant.identity().id);
  }
  std::vector<std::string> ids;
  for (auto next = idle.begin(); idle.size() - ids.size() > max_idle_awake_; ++next)
    ids.push_back(next->second);
  return ids;
}

/// A job may not have its actor yet, so the store is asked whether any waits to start.
void housekeeper::plan_bedtime() {
  bedtime_ = home_.loop.events.after(between_bedtimes, [this] {
    bedtime_ = host_.actors.find_idle(
        longest_idle(), [this, asked_at = steady_clock::now()](
                            const or_failure<std::vector<std::string>>& outcome) {
          bedtime_.reset();
          if (const auto* ids = std::get_if<std::vector<std::string>>(&outcome)) {
            for (const auto& id : *ids) put_to_sleep(id, asked_at);
          }
        });
  });
}

void housekeeper::put_to_sleep(const std::string& id, steady_clock::time_point unless_used_since) {
  const auto found = home_.tenants.find(name_in_tenant_id(id));
  if (found == home_.tenants.end() || found->second->identity().id != id) return;
  auto& tenant = *found->second;
  if (tenant.idle_since().value_or(unless_used_since) >= unless_used_since) return;
  book_calls(tenant);
  tenant.sleep();
  awake_.erase(found->first);
  has_freed_memory_ = true;
  if (!next_booking_)
    next_booking_ = home_.loop.events.after(between_bookings, [this] { book_all_calls(); });
}

}  // namespace bulkhead
