#include "changes/undo/execution.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/file_copy.hpp"
#include "changes/undo/rollback.hpp"
#include "changes/undo/tree_writer.hpp"

namespace bulkhead::changes {
namespace {

class execution {
 public:
  execution(const store& kept, const heading& head, undo_plan plan)
      : store_(kept),
        change_(kept, head),
        id_(std::make_shared<const std::string>(head.id)),
        plan_(std::move(plan)),
        writer_(kept, plan_.steps.size()) {}

  void run(const undo_context& context) {
    try {
      prepare(context.ignored);
    } catch (...) {
      change_.discard();
      end_undo(store_);
      throw;
    }
    try {
      take_steps(context.guard);
      os::checked(::unlink(store_.path(undo_note).c_str()), store_.keeping.folder);
    } catch (const std::exception& error) {
      if (!is_rolled_back()) throw undo_half_done{change_.id, error.what()};
      throw;
    }
    tidy_up();
  }

 private:
  bool is_rolled_back() try {
    return roll_back(store_, change_);
  } catch (const std::runtime_error&) {
    return false;
  }

  void tidy_up() try {
    os::sync_path(store_.path({}));
    for (const auto& name : own_copies_) change_.contents().confirm(name, true);
    for (const auto& path : plan_.returning) writer_.touch(path);
    change_.seal();
  } catch (const std::runtime_error&) {
    // The undo has taken effect. Whoever looks at its change next seals it.
  }

  void prepare(const std::set<std::string, std::less<>>& ignored) {
    for (auto& each : plan_.steps) {
      if (each.writes_file) keep_after(each);
    }
    for (const auto& path : ignored) change_.write(ignored_record(path));
    for (auto& each : plan_.steps) {
      auto& taken = each.taken;
      if (taken.before.is_file() && (!taken.after->is_file() || each.writes_file))
        keep_before(each);
      taken.at_ns = now_ns();
      change_.add(taken);
    }
    change_.sync();
  }

  void keep_after(planned_step& each) {
    auto& after = *each.taken.after;
    const auto& pieces = each.pieces;
    after.change_id = id_;
    if (after.start > 0) {
      const auto file = piece{piece::users_file, each.found_at}.open(store_.files);
      after.anchor = sample_of(bytes_of(file.get()), 0, after.start);
    }
    if (pieces.size() == 1 && pieces[0].place == piece::kept_copy && !after.content.empty() &&
        std::cmp_equal(os::status_of(pieces[0].open(store_.files).get()).st_size, after.length()))
      return change_.contents().share(pieces[0].path_or_bytes, after, each.taken.is_output);
    const auto joined = os::open_file(store_.path(change_.id, "joined"), O_RDWR | O_CREAT | O_EXCL);
    ::unlink(store_.path(change_.id, "joined").c_str());
    for (const auto& part : pieces)
      os::append_copy(part.open(store_.files).get(), 0, part.size, joined.get(), each.taken.path);
    file_state alone{.mode = after.mode, .size = after.length()};
    const auto bytes = describe(alone, bytes_of(joined.get()));
    change_.contents().keep(joined, alone, bytes, {claim::regardless});
    after.content = alone.content;
  }

  void keep_before(planned_step& each) {
    auto& before = each.taken.before;
    const auto found = store_.files.find(each.found_at);
    if (!is_as_planned(found.state, before))
      throw undo_refused{undo_refused::cause::conflict, {each.found_at}};
    const auto file = found.open(O_RDONLY);
    const auto bytes = describe(before, bytes_of(file.get()));
    auto name = change_.contents().keep(file, before, bytes,
                                        {.right = claim::at_the_end,
                                         .is_output = each.taken.is_output,
                                         .is_leaving = !is_in_place(before, *each.taken.after),
                                         .is_for_rollback = true});
    if (!name.empty()) own_copies_.push_back(std::move(name));
  }

  void take_steps(undo_guard* guard) {
    const auto half = std::ranges::find_if(plan_.steps, &planned_step::is_attaching);
    std::for_each(plan_.steps.begin(), half, [&](auto& each) { take(each, guard); });
    // A rollback must know which half it is in, since a name can be in use in both.
    if (half != plan_.steps.begin()) writer_.sync();
    change_.write(half_record(true));
    change_.sync();
    std::for_each(half, plan_.steps.end(), [&](auto& each) { take(each, guard); });
    writer_.sync();
  }

  void take(const planned_step& each, undo_guard* guard) {
    const auto& next = each.taken;
    if (guard != nullptr) guard->allow(next, each.writes_file ? store_.copy_of(*next.after) : "");
    if (guard != nullptr && !each.other_name.empty())
      guard->allow({each.other_name, {}, next.after}, {});
    if (next.is_move()) return writer_.move(next.from, next.path);
    const auto now = store_.files.find(next.path).state;
    const bool is_mark =
        now.exists() && now.type() == next.after->type() && !now.is_link() && !each.writes_file;
    if (is_mark) return writer_.mark(next.path, next.after->mode);
    if (is_as_planned(now, next.before) && each.other_name.empty())
      return writer_.put(next.path, next.before, *next.after);
    if (is_as_planned(now, next.before)) return writer_.link(each.other_name, next.path);
    // It may have been restored under another of its names.
    if (now.names < 2 || !is_as_planned(now, *next.after))
      throw undo_refused{undo_refused::cause::conflict, {next.path}};
  }

  const store& store_;
  open_change change_;
  std::shared_ptr<const std::string> id_;
  undo_plan plan_;
  tree_writer writer_;
  std::vector<std::string> own_copies_;
};

}  // namespace

void carry_out(const store& kept, const heading& head, undo_plan plan,
               const undo_context& context) {
  // The note comes first, so that nobody seals steps that were never taken.
  auto note = head.id;
  for (const auto& each : context.undone) note += '\n' + each;
  os::write_synced(kept.path(undo_note), note);
  os::sync_path(kept.path({}));
  execution{kept, head, std::move(plan)}.run(context);
}

}  // namespace bulkhead::changes
