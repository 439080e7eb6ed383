#include "changes/effect.hpp"

#include <algorithm>
#include <map>
#include <memory>

#include "base/path.hpp"

namespace bulkhead::changes {
namespace {

/// Joins it to the last one, unless someone else has been at the file since.
void append(std::vector<edit>& edits, const edit& next) {
  if (edits.empty()) return edits.push_back(next);
  auto& last = edits.back();
  const bool is_same_kind = last.after.type() == next.before.type();
  if (is_same_kind && next.leaves_content()) {
    if (!next.is_nothing()) last.after.mode = next.after.mode;
  } else if (is_same_kind && last.leaves_content()) {
    const auto mode = last.is_nothing() ? next.before.mode : last.before.mode;
    last = next;
    last.before.mode = mode;
  } else if (last.after.start == next.before.start && have_same_content(last.after, next.before)) {
    const auto had_other_writer = last.after.has_other_writer;
    last.after = next.after;
    last.after.has_other_writer |= had_other_writer;
  } else {
    edits.push_back(next);
  }
}

class replay {
 public:
  void take(const step& taken) {
    if (!taken.is_move()) return change(taken.path, {taken.before, *taken.after}, taken.is_output);
    if (!taken.has_moved()) return;
    if (taken.before.exists()) change(taken.path, {taken.before, {}}, taken.is_output);
    at(taken.from, taken.moved)->is_output = taken.is_output;
    take_out(taken.path);
    for (auto& [path, node] : take_out(taken.from))
      live_.emplace(moved_with(path, taken.from, taken.path), std::move(node));
  }

  std::vector<effect> finish() {
    std::vector<effect> all;
    for (const auto& [path, node] : live_) {  // A folder comes before what it holds.
      node->path = path;
      const auto place = place_of(path);
      if (node->origin.empty()) succeed(*node, path);
      node->is_moved = !node->origin.empty() && node->origin != place;
      if (node->is_moved || node->is_edited()) all.push_back(*node);
    }
    for (auto& [origin, node] : removed_) {
      if (node.is_edited()) all.push_back(std::move(node));
    }
    return all;
  }

 private:
  using node_ptr = std::shared_ptr<effect>;
  using node_map = std::map<std::string, node_ptr, std::less<>>;

  /// It has several names, of which we may learn some only later.
  struct shared_file {
    std::set<node_ptr> names;
    std::vector<edit> edits;
  };

  void change(const std::string& path, const edit& made, bool is_output) {
    if (!made.before.exists() && !made.after.exists()) return;
    const auto node = at(path, made.before);
    node->is_output = is_output;
    append(node->edits, made);
    if (made.before.names > 1 && made.before.inode == made.after.inode) tell_others(node, made);
    if (made.after.names > 1) shared_[made.after.inode].names.insert(node);
    if (made.before.names == 1 && made.before.inode != made.after.inode)
      shared_.erase(made.before.inode);
    if (!made.after.exists()) remove(path, *node);
  }

  /// What is written through one name of a file shows under the others.
  void tell_others(const node_ptr& written, const edit& made) {
    auto& file = shared_[made.before.inode];
    append(file.edits, made);
    for (const auto& other : file.names) {
      if (other != written && !other->edits.empty() && other->last().inode == made.before.inode)
        append(other->edits, made);
    }
  }

  void remove(const std::string& path, effect& node) {
    if (node.origin.empty()) succeed(node, path);
    take_out(path);
    auto edits = std::exchange(node.edits, {});
    // What we made does not come back. What someone else made of it does.
    const auto last_own = std::ranges::adjacent_find(edits, is_interrupted);
    if (node.origin.empty())
      edits.erase(edits.begin(), last_own == edits.end() ? last_own : last_own + 1);
    if (edits.empty()) return;
    const auto origin = node.origin.empty() ? place_of(path).value_or(path) : node.origin;
    if (const auto place = place_of(path).value_or(path); place != origin)
      last_seen_at_[place] = origin;
    auto& gone = removed_[origin];
    gone.origin = origin;
    gone.is_output = node.is_output;
    for (const auto& each : edits) append(gone.edits, each);
  }

  /// What was made in the place of something removed is a new version of that.
  void succeed(effect& made, const std::string& path) {
    const auto place = place_of(path);
    const auto moved = last_seen_at_.find(place.value_or(path));
    auto gone = moved == last_seen_at_.end() || made.is_folder() ? removed_.end()
                                                                 : removed_.find(moved->second);
    if (gone == removed_.end() && place) gone = removed_.find(*place);
    if (gone == removed_.end() || gone->second.is_folder() != made.is_folder()) return;
    auto edits = std::move(gone->second.edits);
    for (const auto& each : made.edits) append(edits, each);
    made.edits = std::move(edits);
    made.origin = gone->first;
    removed_.erase(gone);
  }

  node_ptr at(const std::string& path, const file_state& state) {
    auto& node = live_[path];
    if (node) return node;
    node = std::make_shared<effect>();
    if (state.exists()) node->origin = place_of(path).value_or(path);
    const auto shared = state.is_file() ? shared_.find(state.inode) : shared_.end();
    if (shared != shared_.end()) node->edits = shared->second.edits;
    if (shared != shared_.end()) shared->second.names.insert(node);
    if (node->edits.empty()) node->edits = {{state, state}};
    return node;
  }

  /// What the path was called before the folders above it were moved. Empty in a new folder.
  std::optional<std::string> place_of(const std::string& path) const {
    for (auto folder = os::folder_of(path); !folder.empty(); folder = os::folder_of(folder)) {
      const auto found = live_.find(folder);
      if (found == live_.end()) continue;
      const auto& origin = found->second->origin;
      return origin.empty() ? std::nullopt : std::optional{moved_with(path, folder, origin)};
    }
    return path;
  }

  /// With all that is below it.
  node_map take_out(const std::string& path) {
    node_map taken;
    taken.insert(live_.extract(path));
    const auto inside = path + '/';
    for (auto next = live_.lower_bound(inside);
         next != live_.end() && next->first.starts_with(inside);)
      taken.insert(live_.extract(next++));
    return taken;
  }

  node_map live_;                                    // By where they are.
  std::map<std::string, effect> removed_;            // By where they were at first.
  std::map<std::string, std::string> last_seen_at_;  // Gives the origin of one that had been moved.
  std::map<std::uint64_t, shared_file> shared_;      // By inode.
};

}  // namespace

bool is_interrupted(const edit& one, const edit& next) {
  const bool stages_the_same = !one.after.staged.empty() && one.after.staged == next.before.staged;
  return !stages_the_same && !have_same_content(one.after, next.before);
}

std::vector<effect> effects_of(std::span<const step> steps) {
  replay so_far;
  for (const auto& each : steps) so_far.take(each);
  return so_far.finish();
}

}  // namespace bulkhead::changes
