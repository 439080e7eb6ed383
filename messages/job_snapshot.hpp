#pragma once

#include "messages/job.hpp"
#include "messages/job_evidence.hpp"

namespace bulkhead {

/// A job's record, brought up to date from its folder.
struct job_snapshot {
  bulkhead::job job;
  os::job_evidence evidence;  // Not gathered for a job that was already settled.
  bool is_recorded = true;    // False if the store could not take the news.
  bool is_readable = true;    // False if the folder could not be read, so there is no evidence.
  bool has_turn = false;      // It may run. Its runner can keep it `queued` all the same.
  bool awaits_cause = false;  // Its command has ended, and its runner has yet to say why.
};

}  // namespace bulkhead
