#pragma once

/// How the job tools answer with a terminal's screen.

#include "tools/jobs/glance.hpp"
#include "tools/jobs/logs/bookmarks.hpp"
#include "tools/jobs/logs/pattern.hpp"

namespace bulkhead {

parameter screen_parameter();
json with_screen(json fields);

/// For a reply that shows the job's output as lines.
void advise_on_full_screen(tool_result& result, const glance& seen);

struct screen_request {
  logs::shared_pattern until;  // If null, a prompt ends the wait.
  milliseconds wait{};
  logs::shared_bookmarks shown;
  bool follows_effect = false;  // As in `job_wait`.
  bool ends_on_silence = false;

  // Until the job is at a prompt again, neither of these is an answer to what was typed.
  std::vector<std::string> earlier_rows;
  std::string typed;
};

/// Throws a `failure` if the job has no terminal.
void await_screen(call& self, const workspace& place, const job& owner, screen_request asked,
                  std::function<void(const job& now, tool_result screen)> then);

}  // namespace bulkhead
