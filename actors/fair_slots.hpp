#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>

#include "messages/runtime_report.hpp"

namespace bulkhead {

/// Slots that several parties share. One that comes free goes to the waiting party that holds the
/// fewest, and the last quarter is kept for parties that hold none.
template <class Caller>
class fair_slots {
 public:
  explicit fair_slots(std::size_t capacity) : capacity_(capacity) {}
  void set_capacity(std::size_t capacity) { capacity_ = capacity; }

  void request(const std::string& party, Caller caller) {
    shares_[party].waiting.emplace_back(++arrivals_, std::move(caller));
    ++counts_.waiting;
  }

  /// Ask until it is empty, after any change.
  std::optional<std::pair<std::string, Caller>> grant_next() {
    if (counts_.waiting == 0 || counts_.running >= capacity_) return std::nullopt;
    auto& [party, own] = *std::ranges::min_element(shares_, {}, [](const auto& each) {
      const auto& [held, waiting] = each.second;
      return std::tuple{waiting.empty(), held, waiting.empty() ? 0 : waiting.front().first};
    });
    if (own.held > 0 && capacity_ - counts_.running <= capacity_ / 4) return std::nullopt;
    std::pair granted{party, std::move(own.waiting.front().second)};
    own.waiting.pop_front();
    ++own.held;
    counts_ = {counts_.running + 1, counts_.waiting - 1};
    return granted;
  }

  void release(const std::string& party) {
    --shares_.at(party).held;
    --counts_.running;
    forget_if_idle(party);
  }

  /// Returns how many have left.
  template <class Predicate>
  std::size_t withdraw(const std::string& party, Predicate is_leaving) {
    const auto gone = std::erase_if(shares_[party].waiting,
                                    [&](const auto& each) { return is_leaving(each.second); });
    counts_.waiting -= gone;
    forget_if_idle(party);
    return gone;
  }

  call_counts counts() const { return counts_; }

 private:
  struct share {
    std::size_t held = 0;
    std::deque<std::pair<std::uint64_t, Caller>> waiting;  // With their order of arrival.
  };

  void forget_if_idle(const std::string& party) {
    if (const auto& own = shares_.at(party); own.held == 0 && own.waiting.empty())
      shares_.erase(party);
  }

  std::size_t capacity_;
  call_counts counts_;
  std::uint64_t arrivals_ = 0;
  std::map<std::string, share> shares_;  // Of those that hold or wait.
};

}  // namespace bulkhead
