#pragma once

#include <functional>
#include <mutex>

#include "base/event_log.hpp"
#include "base/worker_pool.hpp"
#include "features/host/oauth/key_set.hpp"

namespace bulkhead {

/// The identity provider's keys, loaded again when they are old or a token does not fit them.
/// There is no timer: requests set it off. Thread-safe.
class key_source : public std::enable_shared_from_this<key_source> {
 public:
  enum class advice {
    decide,   // By the keys that were tried.
    wait,     // `wake` will be called, on any thread.
    give_up,  // The token's signer may be among keys that cannot be had now.
  };

  key_source(os::event_log& log, os::worker_pool& fetcher, oauth_settings rules)
      : rules(std::move(rules)), log_(log), fetcher_(fetcher) {}

  std::shared_ptr<const key_set> keys() const;

  /// For a token that has been checked with `tried`. It loads the keys again if that is due, which
  /// forged tokens cannot make happen often.
  advice review(const key_set& tried, bool has_unknown_signer, std::function<void()> wake);

  /// The next request loads them again.
  void distrust();

  const oauth_settings rules;

 private:
  void load();

  os::event_log& log_;
  os::worker_pool& fetcher_;
  mutable std::mutex mutex_;
  std::shared_ptr<const key_set> keys_ = std::make_shared<key_set>();
  std::optional<steady_clock::time_point> loaded_at_;
  std::optional<steady_clock::time_point> tried_at_;
  bool is_loading_ = false;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace bulkhead
