#include "changes/undo/git_history.hpp"

#include <algorithm>
#include <array>

#include "base/path.hpp"

namespace bulkhead::changes {
namespace {

constexpr int max_depth = 32;
constexpr std::array holders_of_objects{"index",    "HEAD",      "packed-refs", "refs",
                                        "reftable", "worktrees", "objects"};

}  // namespace

git_history::git_history(const tree& files, const std::vector<effect>& effects,
                         std::int64_t ended_ns, const earlier_times& earlier)
    : files_(files), ended_ns_(ended_ns), earlier_(earlier) {
  for (const auto& each : effects) own_.insert(each.name());
}

bool git_history::may_be_needed(const std::string& path) {
  const auto folder = path.substr(0, path.rfind("/objects/"));
  return folder != path && has_moved_on(folder);
}

bool git_history::would_be_broken_by_undoing(const effect& made) {
  const std::string folder{parent_of(made.name())};
  if (made.origin.empty() && made.path.ends_with("/HEAD"))
    return files_.covers(folder + "/objects") && files_.find(folder + "/objects").handle &&
           has_moved_on(folder);
  const bool stages = !made.last().staged.empty() && made.first().staged != made.last().staged;
  return stages && has_news(folder + "/logs/HEAD", 0);
}

bool git_history::has_moved_on(const std::string& folder) {
  if (!files_.covers(folder)) return false;
  const auto [known, is_new] = has_moved_on_.try_emplace(folder);
  if (is_new && files_.find(folder + "/HEAD").handle) {
    known->second = std::ranges::any_of(holders_of_objects, [&](const char* name) {
      return has_news(os::joined(folder, name), max_depth);
    });
  }
  return known->second;
}

bool git_history::has_news(const std::string& path, int depth) const {
  const auto found = files_.find(path);
  if (found.state.is_folder()) {
    // One that is too deep to search could hold anything.
    return depth == 0 || std::ranges::any_of(os::names_in(os::path_of(found.handle.get())),
                                             [&](const std::string& name) {
                                               return has_news(os::joined(path, name), depth - 1);
                                             });
  }
  const auto is_late = [&](std::int64_t time) { return time > ended_ns_; };
  return is_late(found.state.modified_ns) && !own_.contains(path) &&
         std::ranges::all_of(earlier_(found.state.modified_ns), is_late);
}

}  // namespace bulkhead::changes
