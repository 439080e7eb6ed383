#pragma once

#include <string>

#include "base/time.hpp"

namespace bulkhead {

/// A yes or no that the user is asked for while a call goes on. The answer may come after the call
/// has ended, so it goes to a method of its own, with `subject` and an `answer` of "yes", "no" or
/// "none".
struct side_question {
  std::string text;
  std::string method;
  std::string subject;
  milliseconds
      patience;  // For that long the call may stand still, and the user is not asked again.
};

/// What the client of a call can be sent while it runs.
struct call_listener {
  bool wants_progress = false;
  bool can_ask_user = false;
};

}  // namespace bulkhead
