#pragma once

#include "keeper/job_log.hpp"
#include "tools/tool.hpp"

namespace bulkhead::logs {

struct first_error {
  std::uint64_t offset = 0;
  std::string line;
  std::string text;  // With the few lines after it.
};

/// By the words that compilers, interpreters and test runners use. It looks for a moment only.
std::optional<first_error> find_first_error(const os::log_reader& log, const job& owner,
                                            std::size_t max_bytes);

inline constexpr std::size_t first_error_bytes = 1024;

/// With a line that introduces it, and a line end.
std::string text_of(const first_error& found);

}  // namespace bulkhead::logs
