#include "actors/fair_slots.hpp"

#include <utility>

namespace bulkhead {

void fair_slots::set_capacity(std::size_t slots) {
  capacity_ = slots;
  hand_out();
}

void fair_slots::request(const std::string& tenant, std::uint64_t caller, grant then) {
  shares_[tenant].waiting.emplace_back(caller, std::move(then));
  hand_out();
}

void fair_slots::withdraw(const std::string& tenant, std::uint64_t caller) {
  const auto own = shares_.find(tenant);
  if (own == shares_.end()) return;
  std::erase_if(own->second.waiting, [&](const auto& each) { return each.first == caller; });
  if (own->second.held == 0 && own->second.waiting.empty()) shares_.erase(own);
}

call_counts fair_slots::counts() const {
  call_counts all{taken_};
  for (const auto& [tenant, own] : shares_) all.waiting += own.waiting.size();
  return all;
}

std::size_t fair_slots::waiting(const std::string& tenant) const {
  const auto own = shares_.find(tenant);
  return own == shares_.end() ? 0 : own->second.waiting.size();
}

void fair_slots::hand_out() {
  if (std::exchange(is_handing_out_, true))
    return;  // A permit for a dead call comes straight back.
  const auto rank = [](const share& own) { return std::pair{own.held, own.waiting.front().first}; };
  while (taken_ < capacity_) {
    auto next = shares_.end();
    for (auto each = shares_.begin(); each != shares_.end(); ++each) {
      if (each->second.waiting.empty()) continue;
      if (next == shares_.end() || rank(each->second) < rank(next->second)) next = each;
    }
    if (next == shares_.end() || (next->second.held > 0 && capacity_ - taken_ <= capacity_ / 4))
      break;
    auto& own = next->second;
    const auto then = std::move(own.waiting.front().second);
    own.waiting.pop_front();
    ++own.held;
    ++taken_;
    then(make_permit([this, next] {
      --taken_;
      if (--next->second.held == 0 && next->second.waiting.empty()) shares_.erase(next);
      hand_out();
    }));
  }
  is_handing_out_ = false;
}

}  // namespace bulkhead
