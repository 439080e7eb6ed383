#include "config/runner.hpp"

#include <fmt/format.h>

#include "base/failure.hpp"
#include "runners/slurm/cluster.hpp"
#include "runners/slurm/part.hpp"
#include "runners/slurm/settings.hpp"
#include "runners/slurm/snapshot.hpp"
#include "tools/tool.hpp"

namespace bulkhead::slurm {
namespace {

/// A shared folder announces nothing that another machine writes.
constexpr milliseconds awaited_look_interval{200};

/// A keeper on a node.
class slurm_job final : public job_control {
 public:
  slurm_job(const job& record, context with, cluster_list& clusters)
      : context_(std::move(with)),
        clusters_(clusters),
        job_id_(record.id),
        programs_(record.placement->details.get<job_details>().programs) {}

  work start() override {
    return [files = job_files{context_.folder}] { mark_for_submission(files); };
  }

  work cancel() override {
    following_.reset();  // The next `watch` then brings the wish to the cluster.
    return [files = job_files{context_.folder}, id = job_id_,
            slurm = client{context_.keeper, programs_}] { cancel_job(files, id, slurm); };
  }

  work cancel_unseen() override {
    return [id = job_id_, slurm = client{context_.keeper, programs_}] { slurm.cancel(id); };
  }

  coverage watch(const job_snapshot& now, attention wanted) override {
    // Following afresh has the cluster look at once.
    const bool is_newly_ended = now.awaits_cause && !std::exchange(has_ended_, true);
    if (now.evidence.keeper_alive && (!following_ || is_newly_ended)) follow(now.job);
    next_look_ = wanted == attention::none
                     ? nullptr
                     : context_.loop.after(awaited_look_interval, context_.wake);
    return coverage::complete;
  }

  /// The cluster's last round includes it, followed or not.
  void start_before_exit(const job_snapshot& now) override {
    if (now.evidence.awaits_keeper()) start()();
    follow(now.job);
  }

 private:
  void follow(const job& record) {
    following_ = clusters_.at(programs_, record.placement->folder, context_.keeper, context_.log)
                     .follow(record, context_.folder, context_.may_start, context_.wake);
  }

  const context context_;
  cluster_list& clusters_;
  const std::string job_id_;
  const installation programs_;
  bool has_ended_ = false;
  os::subscription following_;
  os::subscription next_look_;
};

class slurm_runner final : public remote_runner {
 public:
  void inspect(job_snapshot& now, const os::job_folder& folder) const override {
    add_to_snapshot(now, folder);
  }

  std::unique_ptr<job_control> control(const job& record, job_control::context with) override {
    return std::make_unique<slurm_job>(record, std::move(with), clusters_);
  }

  void finish() override { clusters_.clear(); }

  void read_settings(settings_table& table, runner_settings& chosen) const override {
    slurm::read_settings(table, chosen);
  }

  std::string check(const runner_settings& chosen,
                    const os::keeper_program& keeper) const override {
    const auto details = default_details(chosen);
    const client slurm{keeper, details.programs};
    const auto jobs = slurm.list().size();
    slurm.rehearse(details.sbatch_options);
    return fmt::format("answers and remembers {} job{}; its nodes must have {}", jobs,
                       jobs == 1 ? "" : "s", chosen.folder);
  }

  std::vector<parameter> parameters() const override {
    return {{.name = "cpus",
             .kind = value_kind::integer,
             .description = "CPUs to reserve on a cluster.",
             .minimum = 1},
            {.name = "memory_mb",
             .kind = value_kind::integer,
             .description = "MiB to reserve on a cluster.",
             .minimum = 1}};
  }

  json details_for(const std::string& name, const runner_settings& chosen,
                   const arguments& given) const override {
    json details = default_details(chosen);
    for (const char* amount : {"cpus", "memory_mb"}) {
      const std::optional<std::uint64_t> asked = given.integer(amount);
      if (const auto ceiling = ceiling_of(amount, chosen); asked > ceiling) {
        throw failure{error_class::invalid_argument,
                      fmt::format("`{}` is {}, and the runner {} gives at most {}.", amount, *asked,
                                  name, ceiling)};
      }
      set_if_present(details, amount, asked);
    }
    return details;
  }

  bool recognises(const json& details) const override { return details.contains("slurm_conf"); }

  json result_fields() const override {
    return schema::fields({{"cpus", "integer"},
                           {"memory_mb", "integer"},
                           {"node", "string"},
                           {"slurm_job_id", "string"},
                           {"slurm_ending", "string"}});
  }

  placement::view view_of(const json& stored) const override {
    const auto details = stored.get<job_details>();
    placement::view shown;
    const auto show = [&](const char* field, const char* lead, const auto& value) {
      if (!value) return;
      shown.fields[field] = *value;
      shown.text += fmt::format("{} {}", lead, *value);
    };
    if (details.cpus > 0) show("cpus", ", cpus", std::optional{details.cpus});
    show("memory_mb", ", memory_mb", details.memory_mb);
    show("slurm_job_id", ", Slurm job", details.slurm_job_id);
    show("node", " on", details.node);
    show("slurm_ending", ", ended as", details.slurm_ending);
    return shown;
  }

 private:
  cluster_list clusters_;
};

void add_to(runner_set& runners) {
  runners.remote["slurm"] = std::make_shared<slurm_runner>();
}

}  // namespace
}  // namespace bulkhead::slurm

constexpr bulkhead::cli::part bulkhead::cli::slurm_part{.add_runner = slurm::add_to};
