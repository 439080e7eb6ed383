#include "changes/undo/later_writes.hpp"

#include <algorithm>
#include <array>

#include "base/lines.hpp"
#include "base/path.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::array<std::string_view, 2> database_log_endings{"-journal", "-wal"};

bool was_written_in_between(const effect& made) {
  return std::ranges::adjacent_find(made.edits, is_interrupted) != made.edits.end();
}

}  // namespace

later_writes::later_writes(const tree& files, const undo_subject& subject)
    : files_(files), subject_(subject) {
  for (const auto& each : subject.effects) own_[each.name()] = &each;
}

bool later_writes::has_any(const std::string& path, int depth) const {
  const auto found = files_.find(path);
  if (found.state.is_folder()) {
    return depth == 0 || std::ranges::any_of(os::names_in(os::path_of(found.handle.get())),
                                             [&](const std::string& name) {
                                               return has_any(os::joined(path, name), depth - 1);
                                             });
  }
  const auto own = own_.find(path);
  if (own != own_.end() && was_written_in_between(*own->second)) return true;
  // Git renews the time of an object that it would have made, which leaves no step.
  const bool may_be_own = own != own_.end() || subject_.touched.contains(path) ||
                          path.find("/objects/") != std::string::npos;
  const auto is_late = [&](std::int64_t time) {
    return time > (may_be_own ? subject_.ended_ns : subject_.started_ns);
  };
  const auto time = found.state.modified_ns;
  if (!is_late(time) || !std::ranges::all_of(subject_.earlier(time), is_late)) return false;
  return own == own_.end() || !has_contents_of(version::on_disk(path, found.state),
                                               own->second->last(), files_, subject_.earlier);
}

std::optional<std::string> later_writes::in_same_database_as(const std::string& path) const {
  const auto starts_database = [&](const std::string& main) {
    const auto now = version::on_disk(main, files_.find(main).state);
    return is_database(now.bytes(files_)(0, files::sniffed_bytes));
  };
  for (const auto ending : database_log_endings) {
    const bool is_log = path.ends_with(ending) && os::name_in_folder(path) != ending;
    const auto main = is_log ? path.substr(0, path.size() - ending.size()) : path;
    const auto other = is_log ? main : path + std::string{ending};
    if (os::name_in_folder(other).size() <= NAME_MAX && files_.find(other).state.size > 0 &&
        has_any(other) && starts_database(main))
      return other;
  }
  return std::nullopt;
}

}  // namespace bulkhead::changes
