#pragma once

#include "changes/undo/plan.hpp"
#include "changes/undo/undo.hpp"

namespace bulkhead::changes {

/// Takes the plan's steps as a change of their own, or rolls them back and throws. `guard` may be
/// null.
void carry_out(const store& kept, const heading& head, undo_plan plan,
               const std::set<std::string, std::less<>>& ignored, undo_guard* guard);

}  // namespace bulkhead::changes
