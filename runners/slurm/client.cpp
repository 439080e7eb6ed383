#include "runners/slurm/client.hpp"

#include <fmt/core.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>

#include "base/failure.hpp"
#include "base/utf8.hpp"
#include "keeper/helper_run.hpp"
#include "runners/slurm/job_files.hpp"
#include "runners/slurm/keeper_copy.hpp"
#include "runners/slurm/options.hpp"

namespace bulkhead::slurm {
namespace {

constexpr milliseconds controller_patience{60'000};
constexpr milliseconds cancel_patience{3000};  // A caller waits, and a later round tries again.
constexpr std::size_t max_output_bytes = std::size_t{32} << 20;
constexpr std::size_t max_complaint_bytes = 400;
constexpr int not_found_status = 127;

constexpr std::array final_states{"COMPLETED", "FAILED",    "CANCELLED", "TIMEOUT",      "DEADLINE",
                                  "NODE_FAIL", "BOOT_FAIL", "PREEMPTED", "OUT_OF_MEMORY"};

std::string name_of(const std::string& job_id) {
  return "bulkhead-" + job_id;
}

/// The keeper tells the command what Slurm gave it, and notes where it runs.
std::string script_for(const std::string& keeper) {
  return fmt::format(
      "exec {} {} SLURM_,SLURMD_NODENAME=,CUDA_VISIBLE_DEVICES=,ROCR_VISIBLE_DEVICES=,"
      "ZE_AFFINITY_MASK=,GPU_DEVICE_ORDINAL= "
      R"(slurm_job_id="$SLURM_JOB_ID" node="$SLURMD_NODENAME")",
      keeper, os::batch_argument);
}

/// Slurm's programs exit with 1 whatever the cause, so only their words tell.
bool may_pass(const std::string& complaint) {
  static const RE2 words{
      "(?i)unable to contact|timed out|zero bytes|connect|communication|temporarily|standby|"
      "munge|authentication|MaxSubmit"};
  return RE2::PartialMatch(complaint, words);
}

std::string complaint_of(const std::string& program, const os::attached_report& report) {
  if (report.exit->ending == os::ending::timed_out) return program + " timed out";
  if (report.exit->exit_code == not_found_status)
    return program +
           " is not in the server's PATH. Install Slurm's client, or set the runner's bin_dir";
  auto text = boost::trim_copy(report.exit->error.empty() ? report.err.tail : report.exit->error);
  RE2::GlobalReplace(&text, R"(\n(?:\w+: error: )?)", "; ");
  return text.empty() ? program + " failed" : abbreviated(text, max_complaint_bytes);
}

}  // namespace

bool queue_entry::is_over() const {
  return std::count(final_states.begin(), final_states.end(), state) > 0;
}

std::optional<std::string> job_id_in(const std::string& answer) {
  if (std::string id; RE2::PartialMatch(answer, R"((?m)^(\d+)(?:;.*)?$)", &id)) return id;
  return std::nullopt;
}

queue_listing listing_in(const std::string& answer) {
  static const RE2 ours{R"((?m)^bulkhead-(\w+)\|(\d+)\|(\w+)\|([^|\n]*)\|(.*)$)"};
  queue_listing listing;
  re2::StringPiece rest{answer};
  std::string job_id;
  for (queue_entry entry; RE2::FindAndConsume(&rest, ours, &job_id, &entry.id, &entry.state,
                                              &entry.node, &entry.reason);) {
    if (!listing.contains(job_id) || !entry.is_over()) listing[job_id] = entry;
  }
  return listing;
}

std::string client::submit(const job& record) const try {
  const auto& place = record.placement.value();
  const auto asked = place.details.get<job_details>();
  std::vector<std::string> argv{"sbatch"};
  for (const auto& option : asked.sbatch_options) {
    // Slurm takes only one way to ask for each, and a call's own amount comes first.
    const bool is_replaced = (asked.cpus != 0 && sets_cpus_per_gpu(option)) ||
                             (asked.memory_mb && sets_memory_per_gpu(option));
    if (!is_replaced) argv.push_back(option);
  }
  if (record.timeout) {
    // Slurm counts in whole minutes. The keeper enforces the exact limit.
    const auto minutes = std::chrono::ceil<std::chrono::minutes>(*record.timeout).count();
    argv.push_back(fmt::format("--time={}", minutes));
  }
  if (asked.cpus != 0) argv.push_back(fmt::format("--cpus-per-task={}", asked.cpus));
  if (asked.memory_mb) argv.push_back(fmt::format("--mem={}M", *asked.memory_mb));
  // The command and its environment reach the node through the folder, never through Slurm.
  argv.insert(argv.end(),
              {"--parsable", "--no-requeue", "--open-mode=append", "--nodes=1", "--ntasks=1",
               "--job-name=" + name_of(record.id), "--chdir=" + place.folder_of(record.id),
               fmt::format("--output={}", notices_file),
               "--wrap=" + script_for(copy_keeper(keeper_, place.folder))});
  if (const auto id = job_id_in(run(std::move(argv), controller_patience))) return *id;
  throw client_error{"sbatch gave no job id", true};
} catch (const std::system_error& error) {
  throw client_error{fmt::format("cannot copy the keeper: {}", error.what()), true};
}

void client::rehearse(const std::vector<std::string>& sbatch_options) const {
  std::vector<std::string> argv{"sbatch", "--test-only", "--wrap=true"};
  argv.insert(argv.end(), sbatch_options.begin(), sbatch_options.end());
  run(std::move(argv), controller_patience);
}

queue_listing client::list() const {
  return listing_in(
      run({"squeue", "--me", "--all", "--states=all", "--noheader", "--format=%j|%i|%T|%N|%r"},
          controller_patience));
}

void client::cancel(const std::string& job_id) const {
  run({"scancel", "--quiet", fmt::format("--user={}", ::getuid()), "--name=" + name_of(job_id)},
      cancel_patience);
}

std::string client::run(std::vector<std::string> argv, milliseconds patience) const try {
  const auto program = argv.front();
  // Slurm would wait a minute for the file to appear.
  if (!slurm_.conf.empty() && ::access(slurm_.conf.c_str(), R_OK) != 0)
    throw client_error{"cannot read " + slurm_.conf, false};
  // No more than this: sbatch hands its environment on, and SBATCH_* would change what it does.
  std::vector env{"PATH=" + slurm_.search_path};
  if (!slurm_.conf.empty()) env.push_back("SLURM_CONF=" + slurm_.conf);
  argv.insert(argv.begin(), "/usr/bin/env");  // It searches that PATH, and not the keeper's.
  const launch spec{.command = program,
                    .cwd = "/",
                    .env = std::move(env),
                    .timeout = patience,
                    .argv = std::move(argv)};
  auto report = os::run_helper(keeper_, spec, max_output_bytes, stop_);
  if (report.exit.value().exit_code != 0) {
    throw client_error{complaint_of(program, report),
                       report.exit->signal || report.exit->ending == os::ending::timed_out ||
                           may_pass(report.err.head)};
  }
  // Part of a list would make jobs seem gone.
  if (report.out.total_bytes > max_output_bytes)
    throw client_error{program + " printed too much", true};
  return std::move(report.out.head);
} catch (const failure&) {
  throw client_error{"Slurm's program was cut short, or no keeper could start it", true};
} catch (const os::record::malformed& error) {
  throw client_error{error.what(), true};
}

}  // namespace bulkhead::slurm
