#pragma once

/// How an actor is written: a class that derives from `actor` holds its state, names its `handle`,
/// and maps messages to methods in `make_behavior`. `spawn` starts it.

#include <exception>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <variant>

#include "actors/actor_kind.hpp"
#include "actors/services.hpp"

namespace bulkhead {

/// A crash in every way but one: it says nothing of the actor's health, so it uses up no restart.
inline constexpr auto killed_by_chaos = caf::exit_reason::user_shutdown;

/// Owns an actor: a parent's children die with its state, however the parent ends.
/// CAF's links are no use for this, since they also kill the parent of a killed child.
template <class Handle>
class child {
 public:
  child() = default;
  explicit child(Handle handle) : handle_(std::move(handle)) {}
  child(child&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  child& operator=(child&& other) noexcept {
    handle_.swap(other.handle_);
    return *this;
  }
  ~child() {
    if (handle_) kill(handle_.address());
  }

  const Handle& handle() const { return handle_; }
  bool is(const caf::actor_addr& address) const { return handle_.address() == address; }

 private:
  Handle handle_;
};

/// What every actor is started with.
struct actor_context {
  mailbox& self;
  services& shared;
  tenant_ptr tenant;  // Null above the tenants.
};

/// What all actors share: safe default handlers, ways to wait without blocking, and supervision.
///
/// To wait, an actor files the `step` that is to follow under a number, and only the number leaves
/// it. A step runs inside the actor, and only while both it and the subscription live.
class actor {
 public:
  actor(const actor&) = delete;
  actor& operator=(const actor&) = delete;

 protected:
  using step = std::function<void()>;

  /// One with no kind stands outside the tree: it is not counted, and chaos spares it.
  actor(actor_context context, std::string_view kind, std::string label = {});
  ~actor();

  services& shared() const { return context_.shared; }
  const tenant_ptr& tenant() const { return context_.tenant; }
  os::event_loop& loop() const { return context_.self.loop; }
  caf::actor_addr address() const { return context_.self.address(); }
  template <class Handle>
  Handle own() const {
    return caf::actor_cast<Handle>(&context_.self);
  }
  [[nodiscard]] os::subscription keep_place() const { return context_.self.keep_place(); }
  void quit() const { context_.self.quit(); }

  /// The handler of `woken`.
  void resume(woken wake);

  /// Of the calls of its function, at most one is on its way at a time.
  [[nodiscard]] os::waker make_waker(step next);
  [[nodiscard]] os::subscription subscribe(step next,
                                           const std::function<os::subscription(step)>& attach);
  [[nodiscard]] os::subscription after(milliseconds delay, step next);
  /// The same, where there is no reason to cancel.
  void retry_after(milliseconds delay, step next);
  [[nodiscard]] permit when_returned(step next);

  /// Runs `work` on a thread that may block, then `next` with whatever it threw. Once
  /// `abandoned` is set, the work need not run and `next` does not.
  void offload(std::function<void()> work, std::function<void(std::exception_ptr)> next,
               std::stop_token abandoned = {});

  /// A request that finds the store full, or that a dying store has not acted on, is made again.
  template <class Request>
  void ask_store(Request request, std::function<void(or_failure<typename Request::answer>)> next,
                 milliseconds retry_delay = milliseconds{1}) {
    const auto again = [this, request, next, retry_delay] {
      retry_after(retry_delay, [this, request, next, retry_delay] {
        ask_store(request, next, std::min(2 * retry_delay, longest_store_retry));
      });
    };
    const auto store = shared().store.copy();
    if (!store || !mailbox_of(store).try_reserve()) return again();
    context_.self.request(store, caf::infinite, std::move(request))
        .then([next](reply_to<Request>& reply) { next(std::move(reply.outcome)); },
              [next, again](const caf::error& reason) {
                if (reason == caf::sec::request_receiver_down) return again();
                next(failure{error_class::actor_crashed,
                             "The store crashed on this call, which may have taken effect."});
              });
  }

  template <class Reply>
  caf::typed_response_promise<Reply> promise_reply() const {
    return context_.self.make_response_promise<caf::typed_response_promise<Reply>>();
  }

  /// The end of an actor that is monitored or supervised goes to the handler.
  void on_down(std::function<void(const caf::down_msg&)> handler) const;
  void monitor(const caf::actor_addr& other) const { context_.self.monitor(other); }
  void demonitor(const caf::actor_addr& other) const { context_.self.demonitor(other); }

  template <class Child>
  child<Child> supervise(Child spawned) const {
    context_.self.monitor(spawned);
    return child<Child>{std::move(spawned)};
  }

  /// Applies the child's policy. If that says to escalate, this actor fails.
  bool should_restart(const actor_kind& kind, const caf::error& reason);

  /// The same, with the caller to keep the history and to take the step.
  next_step after_end(const actor_kind& kind, const caf::error& reason, restart_history& history,
                      const tenant_context* of) const;
  void escalate(const actor_kind& failed_child) const;

 private:
  static constexpr milliseconds longest_store_retry{256};

  struct filed_step {
    step next;
    std::shared_ptr<std::atomic<bool>> is_on_its_way;  // Null if it runs only once.
  };

  const actor_context context_;
  const std::string_view kind_;
  std::forward_list<std::pair<std::string_view, restart_history>> histories_;  // By kind.
  std::uint64_t steps_filed_ = 0;
  std::map<std::uint64_t, filed_step> steps_;
  std::list<os::subscription> retries_;
};

/// Builds the state inside the actor, and destroys it as soon as that ends. It keeps no copy of an
/// argument, which would keep a permit or a ticket from acting.
template <class Actor, class... Arguments>
class actor_with_state final : public mailbox {
 public:
  actor_with_state(caf::actor_config& config, os::event_loop& loop, std::size_t capacity,
                   services& shared, tenant_ptr tenant, Arguments... arguments)
      : mailbox(config, loop, capacity),
        state_(std::in_place_type<given>, actor_context{*this, shared, std::move(tenant)},
               std::move(arguments)...) {}

  caf::behavior make_behavior() override {
    auto& made = std::apply(
        [this](auto... each) -> Actor& {
          return state_.template emplace<Actor>(std::move(each)...);
        },
        std::get<given>(std::move(state_)));
    typename Actor::handle::behavior_type checked = made.make_behavior();
    return std::move(checked.unbox());
  }

  void on_exit() override { state_.template emplace<std::monostate>(); }

 private:
  using given = std::tuple<actor_context, Arguments...>;
  std::variant<std::monostate, given, Actor> state_;
};

/// `capacity` is that of its mailbox: 0 for one that is never offered work.
template <class Actor, class... Arguments>
typename Actor::handle spawn_on(os::event_loop& loop, std::size_t capacity, services& shared,
                                tenant_ptr tenant, Arguments... arguments) {
  return caf::actor_cast<typename Actor::handle>(
      shared.system.spawn<actor_with_state<Actor, Arguments...>>(
          loop, capacity, shared, std::move(tenant), std::move(arguments)...));
}

/// One of a tenant's. Its mailbox has room for two messages from every call that can be pending.
template <class Actor, class... Arguments>
typename Actor::handle spawn(services& shared, const tenant_ptr& tenant, Arguments... arguments) {
  return spawn_on<Actor>(tenant->loop.events, 2 * max_pending_calls(tenant->place.settings.limits),
                         shared, tenant, std::move(arguments)...);
}

}  // namespace bulkhead
