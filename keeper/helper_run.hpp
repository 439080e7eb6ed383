#pragma once

#include "keeper/client.hpp"

namespace bulkhead::os {

/// Runs a program for the server's own purposes, with a keeper to bound it. The report has an exit,
/// and at most `capture_bytes` of each end of the output. No job comes of it.
attached_report run_helper(const keeper_program& keeper, launch spec, std::size_t capture_bytes,
                           const std::stop_token& stop);

}  // namespace bulkhead::os
