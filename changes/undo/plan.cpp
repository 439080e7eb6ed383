#include "changes/undo/plan.hpp"

#include <algorithm>
#include <boost/range/adaptor/reversed.hpp>
#include <boost/range/iterator_range.hpp>
#include <map>

#include "base/lease.hpp"
#include "base/lines.hpp"
#include "base/path.hpp"
#include "changes/recording/classifier.hpp"
#include "changes/undo/git_history.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::string_view aside_prefix = ".bulkhead-undo-";
constexpr mode_t usual_folder = S_IFDIR | 0755;

step step_of(const std::string& path, const file_state& before, const file_state& after,
             const effect& undone) {
  return {.path = path, .before = before, .after = after, .is_output = undone.is_output};
}

class planner {
 public:
  planner(const store& kept, const undo_subject& subject, std::string id)
      : store_(kept), files_(kept.files), subject_(subject), id_(std::move(id)) {}

  undo_plan run() {
    survey();
    for (auto& [path, each] : boost::adaptors::reverse(present_)) detach(each);
    std::multimap<std::string, item*> by_destination;
    for (auto& [path, each] : present_) {
      if (!each.made->origin.empty()) by_destination.emplace(destination_of(path), &each);
    }
    for (auto& each : removed_) by_destination.emplace(each.made->origin, &each);
    for (const auto& [path, each] : by_destination) attach(path, *each);
    set_times();
    keep_hard_links();
    return std::move(plan_);
  }

 private:
  struct item {
    const effect* made;
    version found;
    version wanted;
    std::string set_aside_at;
  };

  void survey() {
    git_history history{files_, later_};
    for (const auto& made : subject_.effects) {
      if (made.path.empty() && made.first().is_folder())
        folder_modes_[made.origin] = made.first().mode;
      if (!subject_.includes(made)) continue;
      if (made.path.empty()) {
        removed_.push_back({&made});
        continue;
      }
      if (history.would_be_broken_by_undoing(made)) plan_.conflicts.push_back(made.path);
      if (made.origin.empty() && history.may_be_needed(made.path)) {
        plan_.leaves_something = true;
        continue;
      }
      item next{&made, version::on_disk(made.path, files_.find(made.path).state)};
      const auto& found = next.found.state;
      if (made.is_moved && (!found.exists() || found.is_folder() != made.is_folder())) {
        // Unless it has been moved back already.
        if (!files_.find(made.origin).handle) plan_.conflicts.push_back(made.path);
      } else if (work_out(next, made.path)) {
        present_.emplace(made.path, std::move(next));
      }
    }
  }

  /// False if something is in the way.
  bool work_out(item& next, const std::string& shown) {
    next.wanted = next.found;
    bool is_merged = false;
    for (const auto& each : boost::adaptors::reverse(next.made->edits)) {
      auto outcome = without(each, next.wanted, store_, subject_.earlier);
      if (const auto* met = std::get_if<obstacle>(&outcome)) {
        if (*met == obstacle::conflict && can_stop_at(next.wanted, shown) && !is_rebuilt(next)) {
          plan_.overtaken.push_back(shown);
          is_merged = true;
          break;
        }
        (*met == obstacle::not_kept ? plan_.not_kept
         : is_rebuilt(next)         ? plan_.rebuilt
                                    : plan_.conflicts)
            .push_back(shown);
        return false;
      }
      if (each.after.has_other_writer != 0 && !std::get<version>(outcome).is_as_found &&
          std::ranges::count(subject_.paths, shown) == 0)
        plan_.shared.push_back(shown);
      next.wanted = std::get<version>(std::move(outcome));
      is_merged = is_merged || next.wanted.is_merged;
    }
    // What it writes next would go to a file that is no longer there.
    if (!next.wanted.is_as_found && next.found.state.is_file() &&
        os::has_writer(next.found.pieces.front().open(files_).get()) == true) {
      plan_.in_use.push_back(shown);
      return false;
    }
    const auto other = next.wanted.is_as_found ? std::nullopt : later_.in_same_database_as(shown);
    if (other) {
      plan_.conflicts.push_back(*other);
      return false;
    }
    if (is_merged) plan_.merged.push_back(shown);
    return true;
  }

  /// A later build has replaced it or cleaned it away. The next one will see to it.
  bool is_rebuilt(const item& each) const {
    const auto& path = each.made->name();
    if (!each.made->is_output || each.made->is_moved) return false;
    const auto start = each.found.bytes(files_)(0, files::sniffed_bytes);
    return is_compiled(path, start) ||
           (files::is_binary(start) && is_in_build_folder(path, store_.keeping));
  }

  /// The files of a repository or a database must not stop at different points.
  bool can_stop_at(const version& midway, const std::string& path) const {
    return !midway.is_as_found && path.find(".git/") == std::string::npos &&
           !os::is_within_any(path, files_.repositories) &&
           !files::is_binary(midway.bytes(files_)(0, files::sniffed_bytes));
  }

  void detach(item& each) {
    const auto& path = each.made->path;
    const auto& found = each.found.state;
    if (each.made->is_moved) {
      each.set_aside_at = os::joined(steady_folder_above(path),
                                     std::string{aside_prefix} + id_.substr(id_.find('_') + 1) +
                                         '-' + std::to_string(leaving_.size()));
      add_move(path, each.set_aside_at, each, false);
    } else if (!found.exists() || each.wanted.state.exists()) {
      return;
    } else if (is_emptied(path, found)) {
      plan_.steps.push_back({.taken = step_of(path, found, {}, *each.made), .found_at = path});
    } else {
      plan_.leaves_something = true;
      return;
    }
    leaving_.insert(path);
  }

  /// A new folder in which others have put files stays, with those.
  bool is_emptied(const std::string& path, const file_state& found) const {
    if (!found.is_folder()) return true;
    const auto folder = files_.find(path);
    const opened_up rights{folder.handle.get(), S_IRUSR};
    return std::ranges::all_of(os::names_in(os::path_of(folder.handle.get())), [&](auto& name) {
      return leaving_.contains(os::joined(path, name));
    });
  }

  std::string_view steady_folder_above(std::string_view path) const {
    auto steady = parent_of(path);
    for (auto folder = os::folder_of(path); !folder.empty(); folder = os::folder_of(folder)) {
      const auto other = present_.find(folder);
      if (other != present_.end() &&
          (other->second.made->is_moved || other->second.made->origin.empty()))
        steady = parent_of(folder);
    }
    return steady;
  }

  std::string destination_of(const std::string& path) const {
    for (std::string_view folder = path; !folder.empty(); folder = os::folder_of(folder)) {
      const auto other = present_.find(folder);
      if (other != present_.end() && other->second.made->is_moved)
        return moved_with(path, folder, other->second.made->origin);
    }
    return path;
  }

  void attach(const std::string& path, item& each) {
    const bool comes_back = each.made->is_moved;
    if (each.made->path.empty()) {
      each.found = occupant_of(path);
      if (!work_out(each, path)) return;
    }
    const bool is_new = comes_back || (!each.found.state.exists() && each.wanted.state.exists());
    if (is_new && (occupant_of(path).state.exists() || !provide_folder(parent_of(path))))
      return plan_.conflicts.push_back(path);
    if (comes_back) {
      add_move(each.set_aside_at, path, each, true);
      if (files_.find(path).handle) plan_.returning.push_back(path);
    }
    if (is_new) placed_[path] = {comes_back ? each.made->path : "", each.wanted.state};
    add_edit(path, each);
  }

  void add_move(const std::string& from, const std::string& to, const item& each, bool attaches) {
    auto taken = step_of(to, {}, each.found.state, *each.made);
    taken.from = from;
    taken.moved = each.found.state;
    plan_.steps.push_back({.taken = std::move(taken), .is_attaching = attaches});
  }

  void add_edit(const std::string& path, item& each) {
    auto before = each.found.state;
    auto after = each.wanted.state;
    auto pieces = each.wanted.pieces;
    if (each.wanted.is_as_found) {
      if (before.mode == after.mode) return;
      pieces.clear();
    } else if (after.is_file()) {
      const bool keeps_start = !pieces.empty() && pieces.front().place == piece::users_file;
      const auto start = keeps_start ? pieces.front().size : 0;
      if (keeps_start) pieces.erase(pieces.begin());
      if (start != after.start) after.content = after.anchor = "";
      before.start = after.start = start;
    }
    const auto& own = each.found.pieces;
    plan_.steps.push_back({.taken = step_of(path, before, after, *each.made),
                           .found_at = own.empty() ? each.made->path : own.front().path_or_bytes,
                           .pieces = std::move(pieces),
                           .is_attaching = true,
                           .writes_file = !each.wanted.is_as_found && after.is_file()});
    if (plan_.steps.back().writes_file) restored_.push_back(plan_.steps.size() - 1);
  }

  /// What will be there once the steps so far have been taken.
  version occupant_of(std::string_view path) const {
    std::string now{path};
    std::size_t settled = 0;
    for (auto folder = path; !folder.empty(); folder = os::folder_of(folder)) {
      const auto placed = placed_.find(folder);
      if (placed == placed_.end()) continue;
      const auto& [source, state] = placed->second;
      if (folder == path) return {state};
      if (source.empty()) return version::on_disk({}, {});
      now = moved_with(path, folder, source);
      settled = source.size();
      break;
    }
    for (std::string_view folder = now; folder.size() > settled; folder = os::folder_of(folder)) {
      if (leaving_.contains(folder)) return version::on_disk({}, {});
    }
    return version::on_disk(now, files_.find(now).state);
  }

  bool provide_folder(std::string_view folder) {
    const auto there = occupant_of(folder).state;
    if (there.exists()) return there.is_folder();
    if (!provide_folder(parent_of(folder))) return false;
    const std::string path{folder};
    const file_state made{folder_modes_.try_emplace(path, usual_folder).first->second};
    plan_.steps.push_back({.taken = {.path = path, .after = made}, .is_attaching = true});
    placed_[path] = {{}, made};
    return true;
  }

  /// `make` must take a restored source for new, and a restored object file for as old as it is.
  /// Among themselves, the new ones keep their order.
  void set_times() {
    std::map<std::int64_t, std::int64_t> times;
    for (const auto number : restored_) times[plan_.steps[number].taken.after->modified_ns];
    auto next = now_ns();
    for (auto& [old, time] : times) time = next++;
    for (const auto number : restored_) {
      auto& each = plan_.steps[number];
      auto& after = *each.taken.after;
      const version restored{.pieces = each.pieces};
      if (after.start == 0 && is_compiled(each.taken.path, restored.bytes(files_)(0, 4))) continue;
      after.same_as_ns = std::exchange(after.modified_ns, times[after.modified_ns]);
    }
  }

  /// Names that shared a file do so again.
  void keep_hard_links() {
    std::multimap<std::uint64_t, const planned_step*> by_inode;
    std::set<std::uint64_t> shared;  // The last name to go no longer showed that there were others.
    for (const auto number : restored_) {
      if (const auto& after = *plan_.steps[number].taken.after; after.names > 1)
        shared.insert(after.inode);
    }
    for (const auto number : restored_) {
      auto& each = plan_.steps[number];
      const auto& after = *each.taken.after;
      if (!shared.contains(after.inode)) continue;
      if (!is_in_place(each.taken.before, after)) each.other_name = name_that_stays(after);
      const auto [first, last] = by_inode.equal_range(after.inode);
      const auto alike = std::find_if(first, last, [&](const auto& other) {
        const auto& state = *other.second->taken.after;
        return state.mode == after.mode && have_same_content(state, after);
      });
      if (alike == last) by_inode.emplace(after.inode, &each);
      if (alike != last && each.other_name.empty() && !is_in_place(each.taken.before, after))
        each.other_name = alike->second->taken.path;
    }
    // A write in place shows under every name, so those that are to part from the file go first.
    std::ranges::stable_sort(plan_.steps, {}, [](const planned_step& each) {
      return !each.other_name.empty()                                                ? 2
             : each.writes_file && is_in_place(each.taken.before, *each.taken.after) ? 1
                                                                                     : 0;
    });
  }

  /// Where that file will be, if it has kept a name and will be like that.
  std::string name_that_stays(const file_state& wanted) const {
    for (const auto& [inode, path] :
         boost::make_iterator_range(subject_.other_names.equal_range(wanted.inode))) {
      const auto known = present_.find(path);
      const auto will_be = known != present_.end()
                               ? known->second.wanted
                               : version::on_disk(path, files_.find(path).state);
      const bool is_same_file =
          will_be.is_as_found || is_in_place(known->second.found.state, will_be.state);
      const bool is_alike = will_be.is_as_found ? has_contents_of(will_be, wanted, files_)
                                                : have_same_content(will_be.state, wanted);
      if (is_same_file && is_alike && will_be.state.mode == wanted.mode)
        return destination_of(path);
    }
    return {};
  }

  const store& store_;
  const tree& files_;
  const undo_subject& subject_;
  const std::string id_;
  const later_writes later_{files_, subject_};
  std::map<std::string, item, std::less<>> present_;  // By where they are.
  std::vector<item> removed_;
  std::map<std::string, mode_t> folder_modes_;
  std::set<std::string, std::less<>> leaving_;
  // What the second half puts there, and where that is now if it is moved.
  std::map<std::string, std::pair<std::string, file_state>, std::less<>> placed_;
  std::vector<std::size_t> restored_;  // The steps that write a file.
  undo_plan plan_;
};

}  // namespace

bool undo_subject::includes(const effect& made) const {
  const auto is_named = [&](const std::string& path) {
    return !path.empty() && os::is_within_any(path, paths);
  };
  return paths.empty() || is_named(made.origin) || is_named(made.path);
}

bool is_set_aside(std::string_view path) {
  return os::name_in_folder(path).starts_with(aside_prefix);
}

undo_plan plan_undo(const store& kept, const undo_subject& subject, const std::string& id) {
  return planner{kept, subject, id}.run();
}

}  // namespace bulkhead::changes
