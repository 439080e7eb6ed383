#pragma once

/// From what happened to where the fault lies, and what to do about it.

#include <string>
#include <vector>

#include "app/part.hpp"
#include "cli/doctor/history.hpp"
#include "config/settings.hpp"

namespace bulkhead::cli {

struct finding {
  std::string_view layer;
  std::string kind;  // An error class, or a trouble.
  occurrences seen;
  std::string_view meaning;
  std::string_view next_step;
};

/// Those that look like a hang come first.
std::vector<finding> findings_in(const history& past, part_list parts);

struct concurrency_advice {
  std::size_t max_concurrent;
  std::size_t tunnel_concurrent_requests;
  std::string reasons;
};

/// Empty if there are no calls to go by.
std::optional<concurrency_advice> advise_concurrency(const history& past, const settings& chosen);

struct conclusion {
  std::string_view where;  // "this_server", "beyond_server" or "no_calls".
  std::string summary;
  std::vector<std::string> next_steps;
};

conclusion conclusion_from(const history& past, const settings& chosen);

}  // namespace bulkhead::cli
