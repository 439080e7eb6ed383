#pragma once

/// The server's side of keeper/terminal_protocol.hpp. Everything here blocks.

#include <stop_token>

#include "keeper/job_folder.hpp"
#include "keeper/terminal_protocol.hpp"

namespace bulkhead::os {

/// Empty if its keeper is gone, which means that the job has ended.
std::optional<input_receipt> type_into(const job_folder& folder, const terminal_input& input,
                                       const std::stop_token& stop = {});

/// As it is now, or in text as its keeper left it. Empty if that is stuck, was killed or
/// `predates_screens`.
std::optional<terminal_view> look_at_terminal(const job_folder& folder,
                                              row_form form = row_form::text,
                                              const std::stop_token& stop = {});

void resize_terminal(const job_folder& folder, terminal_size size);

}  // namespace bulkhead::os
