#include "runners/slurm/job_details.hpp"

namespace bulkhead::slurm {

void to_json(json& fields, const job_details& details) {
  fields = {{"slurm_conf", details.programs.conf},
            {"search_path", details.programs.search_path},
            {"sbatch_options", details.sbatch_options},
            {"poll_ms", details.poll_interval.count()},
            {"cpus", details.cpus}};
  set_if_present(fields, "memory_mb", details.memory_mb);
  set_if_present(fields, "slurm_job_id", details.slurm_job_id);
  set_if_present(fields, "node", details.node);
  set_if_present(fields, "slurm_ending", details.slurm_ending);
}

void from_json(const json& fields, job_details& details) {
  details = {.programs = {fields.at("slurm_conf"), fields.at("search_path")},
             .sbatch_options = fields.at("sbatch_options"),
             .poll_interval = get_time<milliseconds>(fields, "poll_ms").value(),
             .cpus = fields.at("cpus"),
             .memory_mb = get_if_present<std::uint64_t>(fields, "memory_mb"),
             .slurm_job_id = get_if_present<std::string>(fields, "slurm_job_id"),
             .node = get_if_present<std::string>(fields, "node"),
             .slurm_ending = get_if_present<std::string>(fields, "slurm_ending")};
}

}  // namespace bulkhead::slurm
