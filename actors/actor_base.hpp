#pragma once

#include <exception>
#include <functional>
#include <list>
#include <map>
#include <optional>

#include "actors/shared_state.hpp"

namespace bulkhead {

/// A crash in every way but one: it says nothing of the actor's health, so it uses up no restart.
inline constexpr auto killed_by_chaos = caf::exit_reason::user_shutdown;

/// Ends an actor ahead of whatever is in its mailbox.
void kill(const caf::actor_addr& victim, caf::exit_reason reason = caf::exit_reason::kill);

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

/// What all actors share: safe default handlers, ways to wait without blocking, and supervision.
/// Every `step` runs inside the actor, and only while both it and the subscription live.
class actor_core {
 public:
  actor_core(const actor_core&) = delete;
  actor_core& operator=(const actor_core&) = delete;

 protected:
  using step = std::function<void()>;

  actor_core(caf::scheduled_actor* self, actor_kind kind, services& shared, tenant_handle tenant,
             std::string label);
  ~actor_core();

  /// A function for any thread to call, which has this actor run `next`.
  std::function<void()> waker(step next) const;

  /// `attach` is given such a function, of whose calls at most one is on its way at a time.
  [[nodiscard]] os::subscription subscribe(
      step next, const std::function<os::subscription(step)>& attach) const;

  [[nodiscard]] os::subscription after(milliseconds delay, step next) const;
  [[nodiscard]] os::subscription when_readable(os::descriptor fd, step next) const;

  /// Runs `work` on a thread that may block, then `next` with whatever it threw.
  void offload(std::function<void()> work, std::function<void(std::exception_ptr)> next,
               std::stop_token abandoned = {}) const;

  void on_child_down(std::function<void(const caf::down_msg&)> handler) const;

  /// Applies the child's policy. If that says to escalate, this actor fails.
  bool should_restart(actor_kind kind, const caf::error& reason);

  /// The same, with the caller to keep the history and to act on the verdict.
  verdict judge_end(actor_kind kind, const caf::error& reason, restart_history& history,
                    tenant_state* of);
  void escalate(actor_kind failed_child) const;

  services& shared() const { return shared_; }

 private:
  caf::scheduled_actor* self_;
  actor_kind kind_;
  services& shared_;
  const tenant_handle owner_;  // Null above the tenants.
  std::map<actor_kind, restart_history> histories_;
};

template <class Handle>
class actor_base : public actor_core {
 public:
  using handle = Handle;
  using pointer = typename Handle::pointer;
  using behavior = typename Handle::behavior_type;

 protected:
  actor_base(pointer self, actor_kind kind, services& shared)
      : actor_core(self, kind, shared, nullptr, {}), self_(self) {}
  actor_base(pointer self, actor_kind kind, const tenant_handle& tenant, std::string label = {})
      : actor_core(self, kind, tenant->shared, tenant, std::move(label)), self_(self) {}

  pointer self() const { return self_; }
  Handle own_handle() const { return caf::actor_cast<Handle>(self_); }

  template <class Child>
  child<Child> supervise(Child spawned) const {
    self_->monitor(spawned);
    return child<Child>{std::move(spawned)};
  }

  /// A request that a dying store never read goes to its successor.
  template <class Value, class Request>
  void ask_store(Request request, std::function<void(or_failure<Value>)> next) {
    const auto kept = std::make_shared<const Request>(request);
    const auto ask_again = [this, kept, next](milliseconds delay) {
      const auto retry = store_retries_.emplace(store_retries_.end());
      *retry = after(delay, [this, kept, next, retry] {
        ask_store(*kept, next);
        store_retries_.erase(retry);
      });
    };
    self_->request(shared().store, caf::infinite, std::move(request))
        .then(
            [next, ask_again](stored<Value>& reply) {
              reply.outcome ? next(std::move(*reply.outcome)) : ask_again(milliseconds{10});
            },
            [next, ask_again](const caf::error& reason) {
              if (reason == caf::sec::request_receiver_down) return ask_again(milliseconds{1});
              next(failure{error_class::actor_crashed,
                           "The store crashed on this call, which may have taken effect."});
            });
  }

 private:
  pointer self_;
  std::list<os::subscription> store_retries_;
};

/// Spawns an actor whose state is an `Actor`, built inside it and destroyed as soon as it ends.
template <class Actor, caf::spawn_options Options = caf::no_spawn_options, class... Arguments>
typename Actor::handle spawn_actor(caf::actor_system& system, Arguments... arguments) {
  struct state {
    std::optional<Actor> actor;
  };
  using self_pointer = typename Actor::handle::template stateful_pointer<state>;
  // Behind a pointer, so that no copy is left anywhere to keep a permit from acting.
  using parcel = std::shared_ptr<std::tuple<Arguments...>>;
  const auto initialise = [](self_pointer self, const parcel& given) {
    const auto build = [&](auto&... each) { self->state.actor.emplace(self, std::move(each)...); };
    std::apply(build, *given);
    return self->state.actor->make_behavior();
  };
  return system.spawn<Options>(initialise,
                               std::make_shared<std::tuple<Arguments...>>(std::move(arguments)...));
}

}  // namespace bulkhead
