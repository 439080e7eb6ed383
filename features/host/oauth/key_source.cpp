#include "features/host/oauth/key_source.hpp"

namespace bulkhead {
namespace {

constexpr std::chrono::minutes freshness{10};
constexpr std::chrono::seconds pause_after_attempt{5};
constexpr std::chrono::minutes pause_while_keys_work{1};
constexpr std::size_t max_waiting = 64;  // Each holds a connection, and may be anybody's.

bool is_older(const std::optional<steady_clock::time_point>& time, milliseconds age) {
  return !time || elapsed_since(*time) >= age;
}

}  // namespace

bool key_source::refresh_if_due(bool has_unknown_signer, const std::function<void()>& again) {
  const bool is_due = has_unknown_signer ? is_older(tried_at_, pause_after_attempt)
                                         : is_older(loaded_at_, freshness) &&
                                               is_older(tried_at_, pause_while_keys_work);
  if (!is_due) return false;
  if (!std::exchange(is_loading_, true)) load();
  const bool waits = (has_unknown_signer || !tried_at_) && waiting_.size() < max_waiting;
  if (waits) waiting_.push_back(again);
  return waits;
}

void key_source::load() {
  background_.run([rules = rules] { return key_set::load(rules); },
                  [self = shared_from_this()](auto loaded) { self->finish(std::move(loaded)); });
}

void key_source::finish(std::future<key_set> loaded) {
  is_loading_ = false;
  tried_at_ = steady_clock::now();
  try {
    keys_ = loaded.get();
    loaded_at_ = tried_at_;
  } catch (const std::exception& error) {
    log_.write("jwks_failed", {{"cause", error.what()}});
  }
  for (const auto& then : std::exchange(waiting_, {})) then();
}

}  // namespace bulkhead
