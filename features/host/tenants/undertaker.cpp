#include "features/host/tenants/undertaker.hpp"

#include "base/untrusted_tree.hpp"
#include "messages/mcp_envelope.hpp"

namespace bulkhead {
namespace {

constexpr milliseconds longest_pause{5000};

void remove_files_of(const tenant_record& record, const state_folder& state, cli::part_list parts) {
  const auto& id = record.id;
  std::vector paths{record.roots.front(), state.sandbox(id),   state.changes(id),
                    state.shells(id),     state.host_list(id), state.doorbell(id)};
  for (const auto paths_of : hooks_of(parts, &cli::part::tenant_paths))
    std::ranges::move(paths_of(state, id), std::back_inserter(paths));
  for (const auto& path : paths) {
    os::remove_tree(path);
    if (std::filesystem::exists(path)) throw std::runtime_error{"cannot remove all of " + path};
  }
}

}  // namespace

void undertaker::bury(tenant_record record, std::weak_ptr<hosted_tenant> leaving,
                      std::function<void()> then) {
  auto& added = burials_.emplace_back();
  added.record = std::move(record);
  added.leaving = std::move(leaving);
  added.then = std::move(then);
  end_jobs(std::prev(burials_.end()));
}

void undertaker::end_jobs(place dead) {
  const bool may_get_more = !dead->leaving.expired();
  dead->next_step = host_.actors.forget_jobs_of(
      dead->record.id, [this, dead, may_get_more](const or_failure<job_page>& outcome) {
        const auto* left = std::get_if<job_page>(&outcome);
        if (left != nullptr) cancel(*dead, left->jobs);
        if (left == nullptr || !left->jobs.empty() || may_get_more) return try_later(dead);
        const auto then = std::move(dead->then);
        loops_.visit_each([name = dead->record.name()](tenant_loop& loop) {
          if (loop.find(name) == nullptr) loop.metrics().by_tenant.erase(name);
        });
        // A booking would make its folder again.
        loops_.after_bookings([this, record = dead->record] {
          jobless_.push_back(record);
          remove_files();
        });
        burials_.erase(dead);
        then();
      });
}

/// By the tool, which also knows how to end a job on a cluster.
void undertaker::cancel(burial& dead, const std::vector<job>& jobs) try {
  if (dead.canceller && !dead.canceller->is_idle()) return;
  for (const auto& each : jobs) {
    if (each.is_settled()) {
      dead.pause = {};  // The next round deletes more.
      continue;
    }
    if (!dead.canceller) {
      const settings plain{.state_dir = setup_.top_level.state_dir,
                           .roots = {"/"},
                           .runner_kinds = setup_.top_level.runner_kinds,
                           .changes = {.enabled = false}};
      dead.canceller.emplace(
          host_.actors.log,
          host_.actors.add_tenant({dead.record.id, plain, host_.state, host_.keeper},
                                  {.drives_jobs = false}),
          connection::options{.is_operator = true});
    }
    const auto request =
        mcp::tool_call("delete", mcp::era::stateless, "job_cancel", {{"job_id", each.id}});
    dead.canceller->handle(request, 0, {[](const auto&) {}, [](const auto&) {}});
  }
} catch (const std::exception& error) {
  host_.actors.log.write("tenant_trouble",
                         {{"tenant", dead.record.name()}, {"cause", error.what()}});
}

void undertaker::try_later(place dead) {
  dead->pause = std::min(dead->pause * 3 / 2 + milliseconds{5}, longest_pause);
  dead->next_step = host_.actors.loop.after(dead->pause, [this, dead] { end_jobs(dead); });
}

/// Many at a time, since finding a tenant's tokens takes a look at all.
void undertaker::remove_files() {
  if (jobless_.empty() || std::exchange(is_removing_, true)) return;
  remover_.run(
      [records = std::exchange(jobless_, {}), &state = host_.state, &book = book_,
       parts = host_.parts, &log = host_.actors.log] {
        std::set<std::string> gone;
        for (const auto& each : records) try {
            remove_files_of(each, state, parts);
            gone.insert(each.id);
          } catch (const std::runtime_error& error) {
            log.write("tenant_trouble", {{"tenant", each.name()}, {"cause", error.what()}});
          }
        book.erase(gone);
      },
      [this](std::future<void> outcome) {
        try {
          outcome.get();
        } catch (const std::exception& error) {
          host_.actors.log.write("registry_failed", {{"cause", error.what()}});
        }
        is_removing_ = false;
        remove_files();
      });
}

}  // namespace bulkhead
