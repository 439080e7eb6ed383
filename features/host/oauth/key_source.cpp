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

std::shared_ptr<const key_set> key_source::keys() const {
  const std::lock_guard lock{mutex_};
  return keys_;
}

key_source::advice key_source::review(const key_set& tried, bool has_unknown_signer,
                                      std::function<void()> wake) {
  const std::lock_guard lock{mutex_};
  if (&tried != keys_.get()) {  // Newer ones have just come.
    wake();
    return advice::wait;
  }
  const bool is_due = has_unknown_signer ? is_older(tried_at_, pause_after_attempt)
                                         : is_older(loaded_at_, freshness) &&
                                               is_older(tried_at_, pause_while_keys_work);
  if (is_due && !is_loading_) {
    fetcher_.run([self = shared_from_this()] { self->load(); });
    is_loading_ = true;
  }
  if (is_due && (has_unknown_signer || !tried_at_) && waiting_.size() < max_waiting) {
    waiting_.push_back(std::move(wake));
    return advice::wait;
  }
  return has_unknown_signer && (keys_->size() == 0 || is_loading_) ? advice::give_up
                                                                   : advice::decide;
}

void key_source::distrust() {
  const std::lock_guard lock{mutex_};
  loaded_at_ = tried_at_ = std::nullopt;
}

void key_source::load() {
  std::shared_ptr<const key_set> loaded;
  try {
    loaded = std::make_shared<key_set>(key_set::load(rules));
  } catch (const std::exception& error) {
    log_.write("jwks_failed", {{"cause", error.what()}});
  }
  const std::lock_guard lock{mutex_};
  is_loading_ = false;
  tried_at_ = steady_clock::now();
  if (loaded) {
    keys_ = std::move(loaded);
    loaded_at_ = tried_at_;
  }
  for (const auto& wake : std::exchange(waiting_, {})) wake();
}

}  // namespace bulkhead
