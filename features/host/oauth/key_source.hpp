#pragma once

#include <functional>

#include "base/event_log.hpp"
#include "base/event_loop.hpp"
#include "base/worker_pool.hpp"
#include "features/host/oauth/key_set.hpp"

namespace bulkhead {

/// The identity provider's keys, loaded again when they are old or a token does not fit them.
/// There is no timer: requests set it off. For the loop's thread only.
class key_source : public std::enable_shared_from_this<key_source> {
 public:
  key_source(os::event_loop& loop, os::event_log& log, os::worker_pool& workers,
             oauth_settings rules)
      : rules(std::move(rules)), loop_(loop), log_(log), workers_(workers) {}

  const key_set& keys() const { return keys_; }

  /// Loads them again if that is due, which forged tokens cannot make happen often. True if the
  /// request should wait for that: then `again` will be called.
  bool refresh_if_due(bool has_unknown_signer, const std::function<void()>& again);
  bool is_loading() const { return is_loading_; }

  /// The next request loads them again.
  void distrust() { loaded_at_ = tried_at_ = std::nullopt; }

  const oauth_settings rules;

 private:
  void load();
  void finish(std::optional<key_set> loaded, const std::string& cause);

  os::event_loop& loop_;
  os::event_log& log_;
  os::worker_pool& workers_;
  key_set keys_;
  std::optional<steady_clock::time_point> loaded_at_;
  std::optional<steady_clock::time_point> tried_at_;
  bool is_loading_ = false;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace bulkhead
