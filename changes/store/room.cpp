#include "changes/store/room.hpp"

#include <algorithm>
#include <system_error>

#include "base/path.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::uint64_t reservations_in_store = 128;
/// More is removed than is needed, since each round reads every change's heading.
constexpr std::uint64_t rounds_in_store = 32;
constexpr milliseconds between_futile_rounds{1000};
constexpr std::chrono::hours between_expiries{1};

/// An undo that was cut short has yet to be rolled back.
bool is_in_use(const store& kept, const listed_change& change) {
  return kept.is_open(change.head.id) ||
         (change.head.source == undo_source &&
          os::read_if_exists(kept.path(undo_note)) == change.head.id);
}

/// Removes what is kept, the least valued first, until there is enough.
class clearing {
 public:
  clearing(const store& kept, store::usage& used, std::function<bool()> is_enough)
      : store_(kept), used_(used), is_enough_(std::move(is_enough)), changes_(kept.list()) {}

  void remove_output_copies(const std::string& spared = {}) {
    each_change([&](const listed_change& change) {
      if (change.head.id != spared) strip(change, true);
    });
  }

  void remove_all_copies() {
    each_change([&](const listed_change& change) { strip(change, false); });
  }

  void remove_changes(bool only_of_output) {
    each_change([&](const listed_change& change) {
      const auto& id = change.head.id;
      if (is_in_use(store_, change)) return;
      if (only_of_output && !summary_of(id).value_or(summary{}).is_only_output) return;
      used_.remove_change(id);
    });
  }

 private:
  void each_change(const std::function<void(const listed_change&)>& clear) const {
    for (const auto& each : changes_) {
      if (is_enough_()) return;
      clear(each);
    }
  }

  std::optional<summary> summary_of(const std::string& id) const {
    return summary::in_file(store_.path(id, summary_file));
  }

  /// Its record stays, and says what can no longer be undone.
  void strip(const listed_change& change, bool only_output) {
    const auto& id = change.head.id;
    if (change.head.source == undo_source && is_in_use(store_, change)) return;
    used_.remove_copies(id, [&](auto name) { return !only_output || name != content_in(name); });
    auto told = summary_of(id);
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

  const store& store_;
  store::usage& used_;
  std::function<bool()> is_enough_;
  std::vector<listed_change> changes_;
};

void relieve_disk(const store& kept, store::usage& used) {
  const auto is_enough = [&] { return kept.spare_disk_bytes() >= 0; };
  if (is_enough()) return;
  clearing round{kept, used, is_enough};
  round.remove_output_copies();
  round.remove_all_copies();
}

}  // namespace

bool room::take(std::uint64_t bytes, claim right, bool fills_disk) {
  const auto limit = store_.keeping.limits.max_bytes;
  if (bytes > reserved_) {
    const auto ahead = std::min<std::uint64_t>(mib, limit / reservations_in_store);
    const auto wanted = std::max(bytes - reserved_, ahead);
    auto& full_until = full_until_.at(static_cast<std::size_t>(right));
    if (right != claim::regardless && (held_ + bytes > limit || steady_clock::now() < full_until))
      return false;
    store::usage used{store_};
    relieve_disk(store_, used);
    const bool has_disk =
        std::cmp_greater_equal(store_.spare_disk_bytes(), fills_disk ? wanted : 0);
    if ((!has_disk || !fits(used, wanted, right)) && right != claim::regardless) {
      if (wanted == ahead) full_until = steady_clock::now() + between_futile_rounds;
      return false;
    }
    used.add(wanted);
    reserved_ += wanted;
  }
  reserved_ -= bytes;
  if (right != claim::on_output) held_ += bytes;
  return true;
}

bool room::fits(store::usage& used, std::uint64_t bytes, claim right) const {
  const auto limit = store_.keeping.limits.max_bytes;
  const auto has_room_for = [&](std::uint64_t more) { return used.bytes() + more <= limit; };
  if (has_room_for(bytes)) return true;
  clearing round{store_, used, [&] { return has_room_for(bytes + limit / rounds_in_store); }};
  round.remove_output_copies(right == claim::on_output ? id_ : "");
  round.remove_changes(true);
  if (right != claim::on_output && !has_room_for(bytes)) round.remove_changes(false);
  return has_room_for(bytes);
}

void room::settle(store::usage& used) {
  used.subtract(std::exchange(reserved_, 0));
  if (!fits(used, 0, claim::on_oldest)) used.count_again();
  relieve_disk(store_, used);
}

void give_way(const store& kept) {
  if (kept.spare_disk_bytes() >= 0) return;
  store::usage used{kept};
  relieve_disk(kept, used);
}

void remove_expired(const store& kept) {
  const auto limit = now_ns() - std::chrono::nanoseconds{kept.keeping.limits.retention}.count();
  for (const auto& each : kept.list()) {
    if (each.last_step_ns < limit && !is_in_use(kept, each))
      store::usage{kept}.remove_change(each.head.id);
  }
}

void remove_expired_if_due(const store& kept) {
  const auto stamp = os::open_file(kept.path("expired"), O_WRONLY | O_CREAT);
  const std::chrono::nanoseconds age{now_ns() -
                                     file_state::of(os::status_of(stamp.get())).modified_ns};
  if (age < std::min<milliseconds>(between_expiries, kept.keeping.limits.retention)) return;
  ::futimens(stamp.get(), nullptr);
  remove_expired(kept);
}

void tend_stores(const std::string& folder, const std::function<void(const store&)>& tend,
                 std::uint64_t jobs_free_bytes) {
  for (const auto& name : os::names_in(folder)) {
    try {
      change_keeping keeping{.folder = os::joined(folder, name)};
      const auto changes = store{keeping}.list();
      if (changes.empty()) continue;
      keeping.limits = changes.back().head.limits;
      keeping.limits.jobs_free_bytes = jobs_free_bytes;
      tend(store{keeping});
    } catch (const std::runtime_error&) {
      // One store's trouble is not the others'.
    }
  }
}

}  // namespace bulkhead::changes
