#include "cli/standby.hpp"

#include <unistd.h>

#include "app/options.hpp"
#include "app/server.hpp"
#include "base/doorbell.hpp"
#include "storage/standby.hpp"

namespace bulkhead::cli {
namespace {

/// Only for noticing that the work is done. The actors start each job as soon as it has its turn.
constexpr milliseconds review_interval{1000};

/// A server with no clients, which stops the loop when it has given up its last queue.
class queue_server {
 public:
  queue_server(part_list parts, const settings& chosen, const standby_orders& orders)
      : state_(chosen),
        server_(parts, chosen, state_, {.keeper = inherited_keeper(), .has_standby = false}) {
    auto own = chosen;
    for (const auto& [tenant, limits] : orders.queues) {
      own.jobs = limits;
      take_over(tenant, own);
    }
  }

  int run() {
    review();
    server_.loop.run();
    return exit_soon_with(server_.actors.has_failed() ? exit_failed : exit_done);
  }

 private:
  struct served_queue {
    standby_post post;
    std::shared_ptr<tenant_group> actors;
    os::subscription dismissal;
  };

  void take_over(const std::string& tenant, const settings& own) {
    served_queue queue{standby_post{own.state_dir, tenant},
                       server_.actors.add_tenant({tenant, own, state_.folder, server_.keeper})};
    queue.dismissal = os::listen_to_doorbell(server_.loop, watcher_, queue.post.path(),
                                             [this, tenant] { give_up_if_dismissed(tenant); });
    queues_.emplace(tenant, std::move(queue));
    server_.log.write("standby_start", {{"tenant", tenant}, {"pid", ::getpid()}});
  }

  void give_up_if_dismissed(const std::string& tenant) {
    if (!queues_.at(tenant).post.is_held()) give_up(tenant, "dismissed");
  }

  void give_up(const std::string& tenant, const char* reason) {
    const auto queue = queues_.extract(tenant);
    if (!queue) return;
    queue.mapped().actors->stop_driving_jobs();
    server_.log.write("standby_stop", {{"tenant", tenant}, {"reason", reason}});
    if (queues_.empty()) server_.loop.stop();
  }

  void review() {
    std::vector<std::string> tenants;
    for (const auto& [tenant, queue] : queues_) tenants.push_back(tenant);
    for (const auto& tenant : tenants) give_up_if_dismissed(tenant);
    answer_ = server_.actors.find_idle(
        tenants, [this, tenants](const or_failure<std::vector<std::string>>& outcome) {
          const auto* idle = std::get_if<std::vector<std::string>>(&outcome);
          for (const auto& tenant : idle != nullptr ? *idle : tenants)
            give_up(tenant, idle != nullptr ? "done" : "storage_failed");
          next_review_ = server_.loop.after(review_interval, [this] { review(); });
        });
  }

  opened_state state_;
  server_base server_;
  os::file_watcher watcher_{server_.loop};
  std::map<std::string, served_queue> queues_;
  os::subscription next_review_;
  os::subscription answer_;
};

}  // namespace

int stand_by(part_list parts) {
  const auto orders = await_takeover();
  // Opening a state folder that has been deleted would make it again.
  if (orders.queues.empty() || !std::filesystem::exists(orders.state_dir / "store/data.mdb"))
    return exit_done;
  const settings chosen{.state_dir = orders.state_dir,
                        .roots = {"/"},
                        .runner_kinds = runners_of(parts),
                        .log = orders.log};
  return queue_server{parts, chosen, orders}.run();
}

}  // namespace bulkhead::cli
