#include "changes/store/room.hpp"

#include <algorithm>

#include "changes/store/clearing.hpp"

namespace bulkhead::changes {
namespace {

constexpr std::uint64_t reservations_in_store = 128;
/// More is removed than is needed, since each round reads every change's heading.
constexpr std::uint64_t rounds_in_store = 32;
constexpr milliseconds between_futile_rounds{1000};

}  // namespace

bool room::take(std::uint64_t bytes, claim right, bool fills_disk) {
  if (right == claim::at_the_end) {
    if (fills_disk && std::cmp_less(store_.spare_disk_bytes(), bytes)) return false;
    uncounted_ += bytes;
  } else if (right == claim::regardless) {
    if (bytes > reserved_) reserve(bytes - reserved_, right, fills_disk);
    reserved_ -= bytes;
  } else {
    auto& last = last_refusals_.at(static_cast<std::size_t>(right));
    if (bytes > reserved_ && bytes >= last.bytes && steady_clock::now() < last.holds_until)
      return false;
    if (bytes > reserved_ && !reserve(bytes - reserved_, right, fills_disk)) {
      last = {bytes < mib ? 0 : bytes, steady_clock::now() + between_futile_rounds};
      return false;
    }
    reserved_ -= bytes;
  }
  if (right >= claim::on_oldest) held_ += bytes;
  return true;
}

bool room::reserve(std::uint64_t bytes, claim right, bool fills_disk) {
  const auto limit = store_.keeping.limits.max_bytes;
  const auto wanted = std::max(bytes, std::min<std::uint64_t>(mib, limit / reservations_in_store));
  store::usage used{store_};
  give_way(store_, used);
  const bool has_disk = std::cmp_greater_equal(store_.spare_disk_bytes(), fills_disk ? wanted : 0);
  if ((!has_disk || !fits(used, wanted, right)) && right != claim::regardless) return false;
  used.add(wanted);
  reserved_ += wanted;
  return true;
}

bool room::fits(store::usage& used, std::uint64_t bytes, claim right) const {
  const auto limit = store_.keeping.limits.max_bytes;
  const auto has_room_for = [&](std::uint64_t more) { return used.bytes() + more <= limit; };
  if (has_room_for(bytes)) return true;
  clearing round{store_, used, [&] { return has_room_for(bytes + limit / rounds_in_store); }};
  const auto spared = right < claim::on_oldest ? id_ : "";
  round.remove_output_copies(clearing::output::built, spared);
  round.remove_changes_of_output(clearing::output::built);
  if (right >= claim::on_ignored && !has_room_for(bytes)) {
    round.remove_output_copies(clearing::output::all, spared);
    round.remove_changes_of_output(clearing::output::all);
  }
  if (right >= claim::on_oldest && !has_room_for(bytes)) round.remove_changes();
  return has_room_for(bytes);
}

void room::close(store::usage& used) {
  used.add(std::exchange(uncounted_, 0));
  used.subtract(std::exchange(reserved_, 0));
}

void room::settle(store::usage& used) const {
  if (!fits(used, 0, claim::on_oldest)) used.count_again();
  give_way(store_, used);
}

}  // namespace bulkhead::changes
