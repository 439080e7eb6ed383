#pragma once

#include <optional>
#include <string>

#include "keeper/protocol.hpp"

namespace bulkhead::slurm {

/// Whether an exit that a keeper recorded says too little without Slurm's word.
bool may_be_slurms_doing(const os::command_exit& exit, const std::string& notices);

/// All that is known of a job that Slurm is done with.
struct last_traces {
  bool has_started = false;
  std::optional<os::command_exit> recorded;  // By its keeper.
  bool is_cancel_requested = false;
  std::string slurm_state;  // Empty if Slurm has forgotten it.
  std::string notices;
};

struct conclusion {
  os::command_exit exit;
  std::optional<std::string> slurm_ending;
};

conclusion conclude_from(const last_traces& traces);

}  // namespace bulkhead::slurm
