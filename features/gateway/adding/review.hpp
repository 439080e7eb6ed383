#pragma once

/// What the user sees before they say yes.

#include "features/gateway/adding/proposal.hpp"

namespace bulkhead::cli {

json fields_of_review(const proposal& made);

/// It fits a screen, unless `is_whole`, which adds every definition. What an update changes is
/// always whole.
std::string text_of_review(const proposal& made, const settings& chosen, bool is_whole);

/// Shows the review on the terminal, and asks.
bool is_accepted(const proposal& made, const settings& chosen, bool is_whole,
                 const interruption& user);

}  // namespace bulkhead::cli
