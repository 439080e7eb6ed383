#include "tools/jobs/logs/bookmarks.hpp"

#include <algorithm>

namespace bulkhead::logs {
namespace {

constexpr std::size_t max_marks = 256;

auto mark_of(auto& marks, const job& owner) {
  return std::find_if(marks.begin(), marks.end(),
                      [&](const auto& each) { return each.job_id == owner.id; });
}

}  // namespace

std::uint64_t bookmarks::of(const job& owner) const {
  const std::lock_guard lock{mutex_};
  const auto found = mark_of(marks_, owner);
  return found == marks_.end() ? 0 : found->offset;
}

void bookmarks::advance(const job& owner, std::uint64_t from, std::uint64_t to) {
  if (!owner.is_interactive) return;
  const std::lock_guard lock{mutex_};
  if (const auto found = mark_of(marks_, owner); found != marks_.end()) {
    if (from <= found->offset) found->offset = std::max(found->offset, to);
  } else if (from == 0) {
    if (marks_.size() == max_marks) marks_.pop_front();
    marks_.push_back({owner.id, to});
  }
}

}  // namespace bulkhead::logs
