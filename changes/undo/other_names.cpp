#include "changes/undo/other_names.hpp"

#include <deque>

#include "base/path.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::size_t max_searched_entries = 100'000;

/// As the steps left them.
std::map<std::uint64_t, file_state> shared_files(const std::vector<step>& steps) {
  std::map<std::uint64_t, file_state> shared;
  for (const auto& each : steps) {
    if (each.before.names > 1 && !each.is_output) shared[each.before.inode] = each.before;
    if (each.after->is_file() && shared.contains(each.after->inode))
      shared[each.after->inode] = *each.after;
  }
  return shared;
}

}  // namespace

std::multimap<std::uint64_t, std::string> other_names(const std::vector<step>& steps,
                                                      const tree& files,
                                                      const std::vector<std::string>& roots) {
  const auto wanted = shared_files(steps);
  std::multimap<std::uint64_t, std::string> found;
  std::deque<std::string> waiting{roots.begin(), roots.end()};
  for (std::size_t seen = 0; !wanted.empty() && !waiting.empty(); waiting.pop_front()) {
    const auto& path = waiting.front();
    if (!files.covers(path)) continue;
    const auto entry = files.find(path);
    // A file's number can pass to another.
    if (const auto known = wanted.find(entry.state.inode);
        known != wanted.end() && entry.state.is_file() &&
        have_same_content(entry.state, known->second))
      found.emplace(entry.state.inode, path);
    if (!entry.state.is_folder() || seen >= max_searched_entries) continue;
    for (const auto& name : os::names_in(os::path_of(entry.handle.get()))) {
      if (++seen < max_searched_entries) waiting.push_back(os::joined(path, name));
    }
  }
  return found;
}

}  // namespace bulkhead::changes
