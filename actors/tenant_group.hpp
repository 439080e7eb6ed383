#pragma once

/// One tenant's actors, as a transport sees them.

#include <memory>

#include "actors/gauges.hpp"
#include "base/file_watcher.hpp"
#include "base/rate_limit.hpp"
#include "tools/toolbox.hpp"

namespace bulkhead {

/// A loop on which actors can live.
struct actor_loop {
  explicit actor_loop(os::event_loop& events) : events(events) {}

  os::event_loop& events;
  os::file_watcher watcher{events};
};

/// What all of a group's actors are started with. It never changes, so a restart finds it whole.
/// Each of them keeps it alive, as does the work that they leave on other threads.
struct tenant_context {
  tenant_context(std::uint64_t group, actor_loop& loop, workspace given, const tool_set& special,
                 const std::vector<provider_factory>& others, bool shares_slots)
      : group(group),
        loop(loop),
        place(std::move(given)),
        tools(place, special, others),
        shares_slots(shares_slots) {}

  const std::uint64_t group;  // A tenant has two while it changes its settings.
  actor_loop& loop;
  const workspace place;
  const toolbox tools;
  const bool shares_slots;
  mutable bulkhead::gauges gauges;
};

/// A connection's way to its session actor, whichever that is after any number of restarts.
/// The session's calls end with it.
class session_link {
 public:
  class listener {
   public:
    /// Exactly once for each call, and never from within `start` or `stop`.
    virtual void answered(std::uint64_t number, tool_result result,
                          std::optional<steady_clock::time_point> started_at) = 0;
    virtual void progressed(std::uint64_t number, const json& fields) = 0;
    /// With no number, it is no call that asks.
    virtual void asked(std::optional<std::uint64_t> number, side_question question) = 0;

   protected:
    ~listener() = default;
  };

  virtual ~session_link() = default;

  /// The numbers must rise.
  virtual void start(std::uint64_t number, std::string name, json arguments,
                     call_listener client) = 0;
  /// Has a call answered without starting it.
  virtual void refuse(std::uint64_t number, failure cause) = 0;
  virtual void stop(std::uint64_t number) = 0;
};

/// Its actors run for as long as it is held. Use it on the thread of its loop.
class tenant_group {
 public:
  explicit tenant_group(std::shared_ptr<const tenant_context> given)
      : context(std::move(given)), call_rate(place.settings.limits.max_calls_per_second) {}
  tenant_group(const tenant_group&) = delete;
  tenant_group& operator=(const tenant_group&) = delete;
  virtual ~tenant_group() = default;

  /// The link must not outlive this or the listener.
  virtual std::unique_ptr<session_link> open_session(session_link::listener& listener) = 0;

  /// From now on it watches and cancels jobs, but starts and expires none.
  virtual void stop_driving_jobs() = 0;

  const std::shared_ptr<const tenant_context> context;
  const workspace& place = context->place;
  const toolbox& tools = context->tools;
  rate_limit call_rate;
};

/// There is room for more than can ever be waiting, so a lack of it soon passes.
inline std::size_t max_pending_calls(const limit_settings& limits) {
  constexpr std::size_t prompt_calls = 64;  // They neither take a slot nor wait, as `job_status`.
  return limits.max_concurrent + limits.mailbox + limits.max_waiters + prompt_calls;
}

}  // namespace bulkhead
