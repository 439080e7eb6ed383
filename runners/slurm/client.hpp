#pragma once

#include <map>
#include <optional>
#include <stop_token>
#include <string>

#include "keeper/client.hpp"
#include "messages/job.hpp"
#include "runners/slurm/job_details.hpp"

namespace bulkhead::slurm {

struct client_error : std::runtime_error {
  client_error(const std::string& complaint, bool may_pass)
      : runtime_error(complaint), may_pass(may_pass) {}

  bool may_pass;  // It is no refusal, so what was asked may also have been done.
};

struct queue_entry {
  std::string id;
  std::string state;  // Such as PENDING.
  std::string node;
  std::string reason;

  /// A state that we do not know is not an ending.
  bool is_over() const;
};

/// By our job id.
using queue_listing = std::map<std::string, queue_entry>;

/// From what sbatch and squeue print for `client`.
std::optional<std::string> job_id_in(const std::string& answer);
queue_listing listing_in(const std::string& answer);

/// Slurm's own programs, each run under a keeper, so that none hangs or outlives the server.
/// A job goes by a name made from our id: Slurm's id is lost if sbatch is cut short, and is used
/// again by a controller that has lost its state. Methods block, and throw `client_error`.
class client {
 public:
  client(const os::keeper_program& keeper, installation slurm, std::stop_token stop = {})
      : keeper_(keeper), slurm_(std::move(slurm)), stop_(std::move(stop)) {}

  /// Has a node run a keeper in the job's folder. Returns Slurm's id.
  std::string submit(const job& record) const;

  /// Throws if Slurm would refuse a job with these options.
  void rehearse(const std::vector<std::string>& sbatch_options) const;

  /// One query, for all of this user's jobs that Slurm remembers.
  queue_listing list() const;

  void cancel(const std::string& job_id) const;

  bool is_stopped() const { return stop_.stop_requested(); }

 private:
  std::string run(std::vector<std::string> argv, milliseconds patience) const;

  const os::keeper_program& keeper_;
  installation slurm_;
  std::stop_token stop_;
};

}  // namespace bulkhead::slurm
