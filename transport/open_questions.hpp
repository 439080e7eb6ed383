#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/random_id.hpp"
#include "messages/mcp_call.hpp"
#include "messages/side_question.hpp"

namespace bulkhead {

/// The refused calls that one client's user has been asked about. Each is known by a token that
/// only the client has seen, and can be taken once.
class open_questions {
 public:
  static constexpr std::size_t max_open = 8;

  struct entry {
    std::string token;
    mcp::call call;
    failure refusal;                       // The reply, unless they say yes.
    std::optional<std::uint64_t> waiting;  // The call's number, if it is still pending.
  };

  /// Gives the token. Empty if there is no room, for which one that nothing waits on gives way.
  std::optional<std::string> add(mcp::call call, failure refusal,
                                 std::optional<std::uint64_t> waiting) {
    if (entries_.size() == max_open && !take_if([](const entry& each) { return !each.waiting; }))
      return std::nullopt;
    entries_.push_back({os::random_token(26), std::move(call), std::move(refusal), waiting});
    return entries_.back().token;
  }

  template <class Predicate>
  std::optional<entry> take_if(Predicate is_wanted) {
    const auto found = std::find_if(entries_.begin(), entries_.end(), is_wanted);
    if (found == entries_.end()) return std::nullopt;
    auto taken = std::move(*found);
    entries_.erase(found);
    return taken;
  }

 private:
  std::vector<entry> entries_;
};

struct open_side_question {
  open_side_question(std::string token, side_question question)
      : token(std::move(token)), question(std::move(question)) {}

  std::string token;
  side_question question;
  steady_clock::time_point asked_at = steady_clock::now();

  std::uint64_t number = 0;  // Of the call that asked, if one did.

  // In the stateless era: that call, and its result if it has ended meanwhile.
  std::optional<mcp::call> call;
  std::optional<tool_result> result;
};

}  // namespace bulkhead
