#include "features/host/tenants/housekeeper.hpp"

#include <malloc.h>

#include "actors/actor_kind.hpp"
#include "sandbox/ledger.hpp"

namespace bulkhead {
namespace {

/// By then a job that was just added has its actor.
constexpr milliseconds settling_time{2000};

bool has_live_jobs(const usage_by_tenant& usage, const std::string& id) {
  const auto found = usage.find(id);
  if (found == usage.end()) return false;
  const auto& jobs = found->second.jobs;
  return jobs.running + jobs.queued + jobs.lingering > 0;
}

}  // namespace

housekeeper::housekeeper(host_commons& host) : host_(host) {
  host_.on_activity = [this] {
    if (!next_rounds_)
      next_rounds_ = host_.actors.loop.after(settling_time, [this] { do_rounds(); });
  };
}

housekeeper::~housekeeper() {
  host_.on_activity = [] {};
  for (const auto& [name, tenant] : host_.tenants) book_calls(*tenant);
}

void housekeeper::wake_needed() {
  for (std::size_t count = 0; const auto& [name, tenant] : host_.tenants) {
    if (!tenant->identity().is_made_on_demand && count++ < max_idle_awake) wake(*tenant);
  }
  question_ = host_.actors.measure_usage([this](const or_failure<usage_by_tenant>& outcome) {
    const auto* usage = std::get_if<usage_by_tenant>(&outcome);
    if (usage == nullptr)
      question_ = host_.actors.loop.after(settling_time, [this] { wake_needed(); });
    for (const auto& [name, tenant] : host_.tenants) {
      if (usage != nullptr && has_live_jobs(*usage, tenant->identity().id)) wake(*tenant);
    }
  });
}

void housekeeper::wake(hosted_tenant& tenant) const try {
  tenant.wake();
} catch (const std::exception& error) {
  host_.actors.log.write("tenant_trouble",
                         {{"tenant", tenant.identity().name}, {"cause", error.what()}});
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

void housekeeper::do_rounds() {
  next_rounds_.reset();
  std::multimap<steady_clock::time_point, hosted_tenant*> idle;
  for (const auto& [name, tenant] : host_.tenants) {
    book_calls(*tenant);
    if (const auto since = tenant->idle_since()) idle.emplace(*since, tenant.get());
  }
  if (idle.size() <= max_idle_awake) return;
  std::set<std::string> working;
  for (const auto& actor : host_.actors.census()) {
    if (actor.kind != kinds::tenant.name && actor.kind != kinds::budget.name &&
        actor.kind != kinds::session.name)
      working.insert(actor.tenant);
  }
  std::erase_if(idle,
                [&](const auto& each) { return working.contains(each.second->identity().name); });
  if (idle.size() <= max_idle_awake) return;
  for (; idle.size() > max_idle_awake && elapsed_since(idle.begin()->first) >= settling_time;
       idle.erase(idle.begin()))
    idle.begin()->second->sleep();
  // Their actors are gone by then.
  next_rounds_ = host_.actors.loop.after(settling_time, [this] {
    chores_.run([] { ::malloc_trim(0); }, [](const auto&) {});
    do_rounds();
  });
}

}  // namespace bulkhead
