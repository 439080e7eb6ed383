#pragma once

#include <string>

#include "base/json.hpp"
#include "base/time.hpp"

namespace bulkhead {

/// What the user is asked while a call goes on. The answer may come after the call has ended, so it
/// goes to a method of its own, with `subject` and an `answer`. That is "yes", "no" or "none", or
/// for a form the client's whole result.
struct side_question {
  std::string text;
  std::string method;
  std::string subject;
  /// For this long the call may stand still, and the user is not asked again.
  milliseconds patience;
  json form;  // The schema of what they are to fill in. Null for a yes or no.
};

/// What the client of a call can be sent while it runs.
struct call_listener {
  bool wants_progress = false;
  bool can_ask_user = false;
};

}  // namespace bulkhead
