#include "actors/runner.hpp"

namespace bulkhead {
namespace {

/// A shared folder announces nothing that another machine writes.
constexpr milliseconds awaited_look_interval{200};

/// A keeper on a node of a Slurm cluster.
class slurm final : public runner {
 public:
  slurm(runner_context context, slurm_installation installation, std::string job_id)
      : context_(std::move(context)),
        installation_(std::move(installation)),
        job_id_(std::move(job_id)) {}

  chore start() override {
    return [files = os::slurm::dossier{context_.folder}] { os::slurm::enlist(files); };
  }

  chore cancel() override {
    following_.reset();  // The next `watch` then brings the wish to the cluster.
    return [files = os::slurm::dossier{context_.folder}, id = job_id_,
            client = os::slurm::client{context_.keeper, installation_}] {
      os::slurm::cancel(files, id, client);
    };
  }

  chore cancel_unseen() override {
    return [id = job_id_, client = os::slurm::client{context_.keeper, installation_}] {
      client.cancel(id);
    };
  }

  coverage watch(const observed_job& now, attention wanted) override {
    // Following afresh has the cluster look at once.
    const bool is_newly_ended = now.awaits_verdict && !std::exchange(has_ended_, true);
    if (now.evidence.keeper_alive && (!following_ || is_newly_ended)) follow(now.job);
    next_look_ = wanted == attention::none
                     ? nullptr
                     : context_.loop.after(awaited_look_interval, context_.wake);
    return coverage::complete;
  }

  /// The cluster's last round includes it, followed or not.
  void see_off(const observed_job& now) override {
    if (now.evidence.awaits_keeper()) start()();
    follow(now.job);
  }

 private:
  void follow(const job& record) {
    const std::pair key{installation_, record.placement->cluster.folder};
    auto& cluster = context_.clusters.try_emplace(key, context_.keeper, installation_, context_.log)
                        .first->second;
    following_ = cluster.follow(record, context_.folder, context_.may_start, context_.wake);
  }

  const runner_context context_;
  const slurm_installation installation_;
  const std::string job_id_;
  bool has_ended_ = false;
  os::subscription following_;
  os::subscription next_look_;
};

}  // namespace

std::unique_ptr<runner> slurm_runner(runner_context context, const job& record) {
  return std::make_unique<slurm>(std::move(context), record.placement.value().cluster.slurm,
                                 record.id);
}

}  // namespace bulkhead
