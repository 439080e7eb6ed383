#pragma once

#include <functional>

#include "base/event_log.hpp"
#include "base/offloader.hpp"
#include "features/host/oauth/key_set.hpp"

namespace bulkhead {

/// The identity provider's keys, loaded again when they are old or a token does not fit them.
/// There is no timer: requests set it off. For the loop's thread only.
class key_source : public std::enable_shared_from_this<key_source> {
 public:
  key_source(os::event_log& log, os::offloader& background, oauth_settings rules)
      : rules(std::move(rules)), log_(log), background_(background) {}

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
  void finish(std::future<key_set> loaded);

  os::event_log& log_;
  os::offloader& background_;
  key_set keys_;
  std::optional<steady_clock::time_point> loaded_at_;
  std::optional<steady_clock::time_point> tried_at_;
  bool is_loading_ = false;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace bulkhead
