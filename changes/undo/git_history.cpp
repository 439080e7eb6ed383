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
  return (stages && later_.has_any(folder + "/logs/HEAD")) || is_checked_out_since(made.name());
}

bool git_history::has_moved_on(const std::string& folder) {
  if (!files_.covers(folder)) return false;
  const auto [known, is_new] = has_moved_on_.try_emplace(folder);
  if (is_new && files_.find(folder + "/HEAD").handle) {
    known->second = std::ranges::any_of(holders_of_objects, [&](const char* name) {
      return later_.has_any(os::joined(folder, name), max_depth);
    });
  }
  return known->second;
}

bool git_history::is_checked_out_since(const std::string& path) const {
  const auto folder = path.substr(0, path.find("/refs/heads/"));
  if (folder == path || !files_.covers(folder)) return false;
  std::vector heads{folder + "/HEAD"};
  if (const auto others = files_.find(folder + "/worktrees"); others.state.is_folder()) {
    for (const auto& name : os::names_in(os::path_of(others.handle.get())))
      heads.push_back(os::joined(folder + "/worktrees", name) + "/HEAD");
  }
  const auto naming_it = "ref: " + os::below(path, folder) + '\n';
  return std::ranges::any_of(heads, [&](const std::string& head) {
    const auto now = version::on_disk(head, files_.find(head).state);
    return now.state.size == naming_it.size() && later_.has_any(head) &&
           now.bytes(files_)(0, naming_it.size()) == naming_it;
  });
}

}  // namespace bulkhead::changes
