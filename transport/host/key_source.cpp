#include "transport/host/key_source.hpp"

namespace bulkhead {
namespace {

constexpr std::chrono::minutes freshness{10};
constexpr std::chrono::seconds pause_after_attempt{5};
constexpr std::chrono::minutes pause_while_keys_work{1};

bool is_older(const std::optional<steady_clock::time_point>& time, milliseconds age) {
  return !time || elapsed_since(*time) >= age;
}

}  // namespace

bool key_source::wants_refresh(bool has_unknown_signer) const {
  if (has_unknown_signer) return is_older(tried_at_, pause_after_attempt);
  return is_older(loaded_at_, freshness) && is_older(tried_at_, pause_while_keys_work);
}

void key_source::refresh(std::function<void()> then) {
  waiting_.push_back(std::move(then));
  if (waiting_.size() > 1) return;
  workers_.run([self = shared_from_this()]() mutable {
    std::optional<key_set> loaded;
    std::string cause;
    try {
      loaded = key_set::load(self->rules);
    } catch (const std::exception& error) {
      cause = error.what();
    }
    auto& loop = self->loop_;
    loop.post([self = std::move(self), loaded, cause] { self->finish(loaded, cause); });
  });
}

void key_source::finish(std::optional<key_set> loaded, const std::string& cause) {
  tried_at_ = steady_clock::now();
  if (loaded) {
    keys_ = std::move(*loaded);
    loaded_at_ = tried_at_;
  } else {
    log_.write("jwks_failed", {{"cause", cause}});
  }
  for (const auto& then : std::exchange(waiting_, {})) then();
}

}  // namespace bulkhead
