#include "changes/store/clearing.hpp"

#include <unistd.h>

#include <algorithm>
#include <system_error>

#include "base/path.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::chrono::hours between_expiries{1};

bool never() {
  return false;
}

std::int64_t expiry_ns(const change_limits& limits) {
  return now_ns() - std::chrono::nanoseconds{limits.retention}.count();
}

/// Each has the limits of its newest change.
void each_store(const std::string& folder, std::uint64_t jobs_free_bytes,
                const std::function<void(const store&, store::usage&)>& tend) {
  for (const auto& name : os::names_in(folder)) {
    try {
      change_keeping keeping{.folder = os::joined(folder, name)};
      const auto changes = store{keeping}.list();
      if (changes.empty()) continue;
      keeping.limits = changes.back().head.limits;
      keeping.limits.jobs_free_bytes = jobs_free_bytes;
      const store kept{keeping};
      store::usage used{kept, os::if_busy::fail};
      tend(kept, used);
    } catch (const std::runtime_error&) {
      // One store's trouble is not the others'.
    }
  }
}

}  // namespace

clearing::clearing(const store& kept, store::usage& used, std::function<bool()> is_enough)
    : store_(kept),
      used_(used),
      is_enough_(std::move(is_enough)),
      changes_(kept.list()),
      undoing_(os::read_if_exists(kept.path(undo_note)).value_or("")) {}

void clearing::remove_output_copies(output which, const std::string& spared) {
  each_change([&](const listed_change& change) {
    const auto& id = change.head.id;
    if (id != spared && holds_only(which, id)) strip(id, true);
  });
}

void clearing::remove_all_copies() {
  each_change([&](const listed_change& change) { strip(change.head.id, false); });
}

void clearing::remove_changes_of_output(output which) {
  each_change([&](const listed_change& change) {
    const auto told = summary::in_file(store_.path(change.head.id, summary_file));
    if (told && told->is_only_output && holds_only(which, change.head.id)) remove(change);
  });
}

void clearing::remove_changes() {
  each_change([&](const listed_change& change) { remove(change); });
}

void clearing::remove_changes_before(std::int64_t time_ns) {
  each_change([&](const listed_change& change) {
    if (change.last_step_ns < time_ns) remove(change);
  });
}

void clearing::each_change(const std::function<void(const listed_change&)>& clear) const {
  for (const auto& each : changes_) {
    if (is_enough_()) return;
    if (undoing_.find(each.head.id) == std::string::npos) clear(each);
  }
}

bool clearing::holds_only(output which, const std::string& id) const {
  return which == output::all || ::access(store_.path(id, ignored_mark).c_str(), F_OK) != 0;
}

void clearing::remove(const listed_change& change) {
  if (store_.is_open(change.head.id)) return;
  store_.note_unknown_change(change.last_step_ns);
  used_.remove_change(change.head.id);
}

void clearing::strip(const std::string& id, bool only_output) {
  used_.remove_copies(id, [&](auto name) { return !only_output || name != content_in(name); });
  auto told = summary::in_file(store_.path(id, summary_file));
  if (!told || told->in_output_copies.count + (only_output ? 0 : told->in_own_copies.count) == 0)
    return;
  told->not_kept.take_from(told->in_output_copies);
  if (!only_output) told->not_kept.take_from(told->in_own_copies);
  try {
    write_summary(store_, id, *told);
  } catch (const std::system_error&) {
    // Whoever looks next makes it again.
  }
}

void give_way(const store& kept, store::usage& used) {
  const auto is_enough = [&] { return kept.spare_disk_bytes() >= 0; };
  if (is_enough()) return;
  clearing round{kept, used, is_enough};
  round.remove_output_copies(clearing::output::built);
  round.remove_output_copies(clearing::output::all);
  round.remove_all_copies();
}

void give_way(const store& kept) {
  if (kept.spare_disk_bytes() >= 0) return;
  store::usage used{kept};
  give_way(kept, used);
}

void remove_expired(const store& kept) {
  store::usage used{kept};
  clearing{kept, used, never}.remove_changes_before(expiry_ns(kept.keeping.limits));
}

void remove_expired_if_due(const store& kept) {
  const auto stamp = os::open_file(kept.path("expired"), O_WRONLY | O_CREAT);
  const std::chrono::nanoseconds age{now_ns() -
                                     file_state::of(os::status_of(stamp.get())).modified_ns};
  if (age < std::min<milliseconds>(between_expiries, kept.keeping.limits.retention)) return;
  ::futimens(stamp.get(), nullptr);
  remove_expired(kept);
}

void give_way_everywhere(const std::string& folder, std::uint64_t jobs_free_bytes) {
  for (const auto which : {clearing::output::built, clearing::output::all}) {
    each_store(folder, jobs_free_bytes, [which](const store& kept, store::usage& used) {
      clearing{kept, used, [&] { return kept.spare_disk_bytes() >= 0; }}.remove_output_copies(
          which);
    });
  }
  each_store(folder, jobs_free_bytes,
             [](const store& kept, store::usage& used) { give_way(kept, used); });
}

void remove_expired_everywhere(const std::string& folder) {
  each_store(folder, 0, [](const store& kept, store::usage& used) {
    clearing{kept, used, never}.remove_changes_before(expiry_ns(kept.keeping.limits));
  });
}

}  // namespace bulkhead::changes
