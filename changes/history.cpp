#include "changes/history.hpp"

#include <unistd.h>

#include <map>
#include <system_error>

#include "base/path.hpp"
#include "changes/store/open_change.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::int64_t clock_tick_ns = 10'000'000;  // A file's time lags by up to that.

/// What is at a path now may be the work of a later change. What that one found there is ours.
void take_outcomes_from_later_changes(const store& kept, open_change& cut_short) {
  const auto own = cut_short.read();
  std::map<std::string_view, std::size_t> unfinished;
  for (std::size_t number = 0; number < own.steps.size(); ++number) {
    const auto& each = own.steps[number];
    if (each.is_move() && each.has_moved())  // What is open there has gone along.
      std::erase_if(unfinished, [&](auto& open) { return os::is_within(open.first, each.from); });
    if (!each.after) unfinished[each.path] = number;
  }
  if (unfinished.empty()) return;
  // What was found later than this may be anyone's work.
  const auto gone_ns = own.written_ns + std::chrono::nanoseconds{longest_silence}.count();
  std::map<std::size_t, step> successors;
  for (const auto& other : kept.list()) {
    if (other.head.id == own.head.id || other.last_step_ns + clock_tick_ns < own.head.started_ns)
      continue;
    const auto theirs = journal::in_file(kept.path(other.head.id, journal_file));
    if (!theirs) continue;
    for (const auto& next : theirs->steps) {
      const auto open = unfinished.find(next.path);
      if (open == unfinished.end() || next.at_ns <= own.steps[open->second].at_ns ||
          next.at_ns > gone_ns)
        continue;
      auto& first = successors.try_emplace(open->second, next).first->second;
      if (next.at_ns < first.at_ns) first = next;
    }
  }
  for (const auto& [number, next] : successors) {
    const auto& ours = own.steps[number];
    const bool is_comparable = ours.is_move() || next.before.start == ours.before.start;
    cut_short.write(outcome_record(number, is_comparable ? next.before : changed_by_another));
  }
}

void seal_if_cut_short(const store& kept, const std::string& id) try {
  if (os::read_if_exists(kept.path(undo_note)).value_or("").starts_with(id))
    return;  // That is rolled back instead.
  const auto change = open_change::take_over(kept, id);
  if (!change || summary::in_file(kept.path(id, summary_file))) return;
  take_outcomes_from_later_changes(kept, *change);
  change->seal();
  store::usage{kept}.count_again();
} catch (const std::system_error&) {
  // A full disk leaves it as it is, and it can still be read.
}

}  // namespace

std::optional<journal> journal_of(const store& kept, const std::string& id) {
  auto steps = journal::in_file(kept.path(id, journal_file));
  if (steps) steps->complete_from(kept.files);
  return steps;
}

std::optional<change_view> view_of(const store& kept, const std::string& id) {
  const auto path = kept.path(id, summary_file);
  auto told = summary::in_file(path);
  if (!told && !kept.is_open(id)) {
    seal_if_cut_short(kept, id);
    told = summary::in_file(path);
  }
  if (told) {
    const auto head = heading_in(kept.path(id, journal_file));
    return head ? std::optional{change_view{*head, std::move(*told)}} : std::nullopt;
  }
  const auto steps = journal_of(kept, id);
  if (!steps) return std::nullopt;
  const auto effects = effects_of(steps->steps);
  if (effects.empty() && steps->gaps.empty()) return std::nullopt;
  return change_view{
      steps->head,
      summary::of(list_effects(effects, steps->ignored, kept.reliance_on(id)), steps->gaps),
      kept.is_open(id)};
}

store whole_store(const change_keeping& keeping) {
  std::set<std::string> repositories;
  for (const auto& each : store{keeping}.list())
    repositories.insert(each.head.repositories.begin(), each.head.repositories.end());
  return store{keeping, {repositories.begin(), repositories.end()}};
}

bool is_stored(const change_keeping& keeping, const std::string& id) {
  return ::access(os::joined(keeping.folder, id).c_str(), F_OK) == 0;
}

}  // namespace bulkhead::changes
