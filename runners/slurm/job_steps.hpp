#pragma once

/// What a server does for one job on a cluster. Each step starts from the job's files and
/// leaves its result there, so any server may repeat any of them. They block.

#include "runners/slurm/client.hpp"
#include "runners/slurm/job_files.hpp"

namespace bulkhead::slurm {

/// Marks a job that has had its turn, for `submit`.
void mark_for_submission(const job_files& files);

/// Does nothing if that has been done. A refusal ends the job. Any other error is left in
/// `trouble`, and with one there nothing is tried: each job would wait as long for the same answer.
void submit(const job_files& files, const job& record, const client& slurm,
            std::optional<client_error>& trouble);

/// Takes in what a query, begun at `asked_at`, had for the job. `entry` is null for nothing.
void reconcile(const job_files& files, const queue_entry* entry, timestamp asked_at);

/// Tells a submitted job's readers, and concludes nothing.
void note_trouble(const job_files& files, const client_error& trouble);

/// The wish lasts, for `cluster` to repeat if Slurm does not hear of it now.
/// Throws if it reaches neither the folder nor Slurm.
void cancel_job(const job_files& files, const std::string& job_id, const client& slurm);

}  // namespace bulkhead::slurm
