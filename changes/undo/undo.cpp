#include "changes/undo/undo.hpp"

#include <algorithm>
#include <map>

#include "base/failure.hpp"
#include "base/path.hpp"
#include "changes/history.hpp"
#include "changes/undo/execution.hpp"
#include "changes/undo/other_names.hpp"
#include "changes/undo/rollback.hpp"

namespace bulkhead::changes {
namespace {

using cause = undo_refused::cause;

constexpr std::size_t max_journal_bytes = 192 * mib;  // They are read into memory.

/// The changes that are to be undone, as one, and what has happened beside and after them.
struct selection {
  std::vector<std::string> ids;
  journal steps;
  std::int64_t started_ns = 0;
  std::int64_t ended_ns = 0;
  std::vector<heading> others;
};

selection select(const store& kept, const undo_request& asked) {
  const auto all = kept.list();
  const auto first = std::ranges::find(all, asked.id, [](auto& each) { return each.head.id; });
  if (first == all.end()) throw undo_refused{cause::no_such_change, {}};
  selection chosen{.started_ns = first->head.started_ns};
  for (auto each = all.begin(); each != all.end(); ++each) {
    const auto& head = each->head;
    if (each != first && (each < first || !asked.with_later)) {
      if (each > first || each->last_step_ns >= first->head.started_ns)
        chosen.others.push_back(head);
      continue;
    }
    auto own = view_of(kept, head.id) ? journal_of(kept, head.id) : std::nullopt;
    if (!own) continue;
    if ((chosen.steps.bytes += own->bytes) > max_journal_bytes) {
      throw failure{error_class::quota_exceeded,
                    "Nothing was changed: those changes have too many steps to undo at once. Undo "
                    "the later ones first."};
    }
    chosen.ids.push_back(head.id);
    chosen.ended_ns = std::max(chosen.ended_ns, each->last_step_ns);
    // Within one change the journal's order holds, whatever the clock did.
    for (auto& taken : own->steps) {
      if (&taken != own->steps.data()) taken.at_ns = std::max(taken.at_ns, (&taken - 1)->at_ns);
    }
    std::ranges::move(own->steps, std::back_inserter(chosen.steps.steps));
    std::ranges::move(own->gaps, std::back_inserter(chosen.steps.gaps));
    chosen.steps.ignored.merge(own->ignored);
  }
  if (chosen.ids.empty()) throw undo_refused{cause::no_such_change, {}};
  if (chosen.ids.size() > 1) std::ranges::stable_sort(chosen.steps.steps, {}, &step::at_ns);
  return chosen;
}

/// The undos' journals are read only if a file's time is in question.
earlier_times times_before(const store& kept, const std::vector<heading>& others) {
  using time_map = std::map<std::int64_t, std::int64_t>;
  return [&, known = std::make_shared<std::optional<time_map>>()](std::int64_t time) {
    if (!*known) {
      auto& times = known->emplace();
      for (const auto& head : others) {
        const auto steps = head.source == undo_source ? journal_of(kept, head.id) : std::nullopt;
        if (!steps) continue;
        for (const auto& each : steps->steps) {
          if (each.after->same_as_ns != 0) times[each.after->modified_ns] = each.after->same_as_ns;
        }
      }
    }
    std::vector<std::int64_t> earlier;
    while (earlier.size() < others.size() && (time = (**known)[time]) != 0) earlier.push_back(time);
    return earlier;
  };
}

void require_reach(const undo_subject& subject, const store& kept, undo_guard& guard) {
  for (const auto& path : subject.paths) {
    const undo_subject one{.paths = {path}};
    if (std::ranges::none_of(subject.effects, [&](auto& each) { return one.includes(each); }))
      throw undo_refused{cause::no_such_path, {path}};
  }
  for (const auto& each : subject.effects) {
    for (const auto* path : {&each.origin, &each.path}) {
      if (path->empty() || !subject.includes(each)) continue;
      guard.require_writable(*path);
      kept.files.root_of(*path);
    }
  }
}

void add_gaps(undo_plan& plan, const journal& steps, const std::vector<std::string>& paths) {
  for (const auto& gap : steps.gaps) {
    const auto overlaps = [&](const std::string& path) {
      return os::is_within(gap, path) || os::is_within(path, gap);
    };
    if (paths.empty() || std::ranges::any_of(paths, overlaps)) plan.not_kept.push_back(gap);
  }
}

/// What the undo would remove or replace for good.
std::vector<std::string> too_large_to_keep(const undo_plan& plan, const store& kept) {
  std::vector<std::string> paths;
  for (const auto& each : plan.steps) {
    const auto& taken = each.taken;
    if (!taken.is_output && (each.writes_file || !taken.after->exists()) &&
        bytes_of_copy(taken.before.length()) > kept.keeping.limits.max_bytes)
      paths.push_back(taken.path);
  }
  return paths;
}

void describe_steps(undo_outcome& outcome, const undo_plan& plan, const journal& undone) {
  std::vector<step> steps;
  for (const auto& each : plan.steps) steps.push_back(each.taken);
  const auto effects = effects_of(steps);
  auto listed = list_effects(effects, undone.ignored, [](auto&) { return reliance::nothing; });
  outcome.told = summary::of(listed, {});
  outcome.rows = std::move(listed.rows);
  for (auto& each : outcome.rows) each.effects = {};
}

/// About the files alone, since the answer for a folder or a move depends on the steps before it.
void ask_ahead(undo_guard& guard, const undo_plan& plan) {
  for (const auto& each : plan.steps) {
    const bool has_copy = each.pieces.size() == 1 && each.pieces[0].place == piece::kept_copy;
    if (each.writes_file && has_copy) guard.allow(each.taken, each.pieces[0].path_or_bytes);
  }
}

std::string subject_of(const undo_request& asked) {
  return (asked.paths.empty() ? "" : "part of ") + asked.id +
         (asked.with_later ? " and all later" : "");
}

}  // namespace

undo_outcome undo(const store& kept, const undo_request& asked, undo_guard& guard,
                  const std::stop_token& stop) {
  const auto own_turn = take_turn_to_undo(kept, [&] { return stop.stop_requested(); });
  const auto turn = asked.is_dry_run ? nullptr : guard.take_turn();
  auto chosen = select(kept, asked);
  auto& steps = chosen.steps.steps;
  if (std::ranges::any_of(steps, [](const step& each) { return each.moved.is_folder(); }))
    guard.note_moved_folder();
  auto names = other_names(steps, kept.files, kept.keeping.roots);
  for (const auto& [inode, path] : names) {
    const auto now = kept.files.find(path).state;
    steps.push_back({path, now, now});
  }
  std::set<std::string> touched;
  for (const auto& each : steps) touched.insert(each.path);
  const undo_subject subject{effects_of(std::exchange(steps, {})),
                             asked.paths,
                             std::move(names),
                             chosen.started_ns,
                             chosen.ended_ns,
                             times_before(kept, chosen.others),
                             std::move(touched)};
  require_reach(subject, kept, guard);
  const auto id = new_change_id();
  auto plan = plan_undo(kept, subject, id);
  add_gaps(plan, chosen.steps, asked.paths);
  const auto lost = too_large_to_keep(plan, kept);
  for (const auto& [why, paths] : {std::pair{cause::in_use, plan.in_use},
                                   {cause::conflict, plan.conflicts},
                                   {cause::shared, plan.shared}}) {
    if (!paths.empty()) throw undo_refused{why, paths};
  }
  if (!asked.is_partial && !plan.overtaken.empty())
    throw undo_refused{cause::overtaken, plan.overtaken};
  if (!asked.is_partial && !plan.not_kept.empty())
    throw undo_refused{cause::not_kept, plan.not_kept};
  if (!asked.is_partial && !lost.empty()) throw undo_refused{cause::too_large, lost};

  undo_outcome outcome{.undone = chosen.ids,
                       .merged = plan.merged,
                       .left_out = plan.not_kept,
                       .rebuilt = plan.rebuilt};
  describe_steps(outcome, plan, chosen.steps);
  for (const auto& path : lost) outcome.told.not_kept.add(path);
  const bool is_return = asked.paths.empty() && chosen.others.empty() &&
                         kept.last_unknown_change_ns() < chosen.started_ns &&
                         !plan.leaves_something && plan.merged.empty() && plan.not_kept.empty() &&
                         plan.rebuilt.empty();
  if (asked.is_dry_run && !is_return) ask_ahead(guard, plan);
  if (asked.is_dry_run || plan.steps.empty()) return outcome;
  if (stop.stop_requested()) throw failure{error_class::client_cancelled, "Nothing was changed."};
  carry_out(kept, {id, std::string{undo_source}, subject_of(asked)}, std::move(plan),
            {chosen.ids, chosen.steps.ignored, is_return ? nullptr : &guard});
  outcome.id = id;
  return outcome;
}

}  // namespace bulkhead::changes
