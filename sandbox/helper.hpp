#pragma once

/// The outside programs that a sandbox is made with.

#include <string>

#include "base/process.hpp"
#include "messages/confinement.hpp"

namespace bulkhead::os {

inline constexpr const char* nothing_runs = "The sandbox is on, so nothing runs without it: ";

/// For one to say that it is ready. Other commands of the tenant wait meanwhile.
inline constexpr milliseconds helper_patience{10'000};

/// How to start `program` from our PATH, less the folders that the confined can write in: it runs
/// outside the walls. Throws `std::runtime_error`, naming `package`, if it is not there.
spawn_request helper_request(const confinement& cell, const std::string& program,
                             const std::string& package);

/// The start of what a helper wrote to this memory file, on one line.
std::string complaint_in(const descriptor& file);

}  // namespace bulkhead::os
