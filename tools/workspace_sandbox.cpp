#include "tools/workspace_sandbox.hpp"

#include "governance/grants.hpp"

namespace bulkhead {

confinement workspace_sandbox::current() const {
  auto now = cell;
  try {
    if (grants != nullptr) now.granted = paths_of(grants_for(*grants, cell.roots.front()));
  } catch (const failure&) {
    // A damaged registry allows nothing more, and must not stop the work in the roots.
  }
  return now;
}

sandbox_kind workspace_sandbox::kind() const {
  if (!is_kind_known_) kind_ = keeper_.try_sandbox(current()).kind;
  is_kind_known_ = true;
  return kind_;
}

}  // namespace bulkhead
