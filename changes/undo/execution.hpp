#pragma once

#include "changes/undo/plan.hpp"
#include "changes/undo/undo.hpp"

namespace bulkhead::changes {

struct undo_context {
  std::vector<std::string> undone;  // They are not removed to make room meanwhile.
  const std::set<std::string, std::less<>>& ignored;
  undo_guard* guard;  // May be null.
};

/// Takes the plan's steps as a change of their own, or rolls them back and throws.
void carry_out(const store& kept, const heading& head, undo_plan plan, const undo_context& context);

}  // namespace bulkhead::changes
