#pragma once

/// Waiting for what nothing announces: a prompt, or a text on the screen.

#include "tools/jobs/activity.hpp"

namespace bulkhead {

struct glance {
  job record;
  std::optional<os::terminal_view> terminal;
  std::optional<job_activity> doing;
  bool is_steady = false;  // It has printed nothing since the last one.
  bool is_at_prompt =
      false;  // It was waiting for input then too, so it is not just between two steps.
};

struct glance_wait {
  /// Asked of jobs with a terminal, on a worker. The end of any job also ends the wait.
  std::function<bool(const glance&)> until = &glance::is_at_prompt;
  milliseconds patience{0};
  bool follows_effect = false;  // As in `job_wait`.
  bool searches = false;        // `until` is as costly as the caller makes it.
};

/// Goes on with the job that ended the wait, or else with the first.
void glance_until(call& self, const workspace& place, std::vector<std::string> ids,
                  glance_wait wait, call::continuation<glance> then);

}  // namespace bulkhead
