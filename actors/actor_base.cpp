#include "actors/actor_base.hpp"

namespace bulkhead {

void kill(const caf::actor_addr& victim, caf::exit_reason reason) {
  if (const auto handle = caf::actor_cast<caf::actor>(victim)) {
    caf::anon_send<caf::message_priority::high>(handle, caf::exit_msg{{}, reason});
  }
}

actor_core::actor_core(caf::scheduled_actor* self, actor_kind kind, services& shared)
    : self_(self), kind_(kind), shared_(shared) {
  // CAF's defaults print to stdout, and end an actor for what others did wrong.
  self->set_default_handler(caf::drop);
  self->set_error_handler([](caf::error&) {});
  self->set_down_handler([](caf::down_msg&) {});
  self->set_exception_handler([kind, &shared](std::exception_ptr&) -> caf::error {
    // Not its message, which may quote a call's arguments.
    shared.log.write("actor_exception", {{"actor", policy_of(kind).name}});
    return caf::sec::runtime_error;
  });
  self->set_exit_handler([self, kind, &shared](caf::exit_msg& exit) {
    if (exit.reason == killed_by_chaos) {
      ++shared.chaos_kills;
      shared.log.write("chaos_kill", {{"actor", policy_of(kind).name}});
    }
    self->quit(exit.reason);
  });
  shared.census.with([&](auto& live) { live[self->id()] = {kind, self->address()}; });
}

actor_core::~actor_core() {
  shared_.census.with([&](auto& live) { live.erase(self_->id()); });
}

std::function<void()> actor_core::waker(step next) const {
  return [actor = caf::actor_cast<caf::actor>(self_), next = std::move(next)] {
    caf::anon_send(actor, resume{next});
  };
}

template <class Attach>
os::subscription actor_core::subscribe(step next, Attach attach) const {
  struct interest {
    step next;
    os::subscription source;
  };
  auto held = std::make_shared<interest>(interest{std::move(next), {}});
  auto on_its_way = std::make_shared<std::atomic<bool>>(false);
  auto wake = waker([weak = std::weak_ptr{held}, on_its_way] {
    *on_its_way = false;
    if (const auto wanted = weak.lock()) wanted->next();
  });
  held->source = attach([wake = std::move(wake), on_its_way] {
    if (!on_its_way->exchange(true)) wake();
  });
  return held;
}

os::subscription actor_core::after(milliseconds delay, step next) const {
  return subscribe(std::move(next),
                   [&](step wake) { return shared_.loop.after(delay, std::move(wake)); });
}

os::subscription actor_core::when_readable(os::descriptor fd, step next) const {
  return subscribe(std::move(next), [&](step wake) {
    return shared_.loop.when_readable(std::move(fd), std::move(wake));
  });
}

os::subscription actor_core::on_change(const std::string& path, std::uint32_t events,
                                       step next) const {
  return subscribe(std::move(next),
                   [&](step wake) { return shared_.watcher.watch(path, events, std::move(wake)); });
}

void actor_core::offload(std::function<void()> work, std::function<void(std::exception_ptr)> next,
                         std::stop_token abandoned) const {
  auto thrown = std::make_shared<std::exception_ptr>();
  auto wake = waker([next = std::move(next), thrown] { next(*thrown); });
  shared_.workers.run(
      [work = std::move(work), wake = std::move(wake), thrown] {
        try {
          work();
        } catch (...) {
          *thrown = std::current_exception();
        }
        wake();
      },
      std::move(abandoned));
}

void actor_core::on_child_down(std::function<void(const caf::down_msg&)> handler) const {
  self_->set_down_handler([handler = std::move(handler)](caf::down_msg& down) { handler(down); });
}

bool actor_core::should_restart(actor_kind kind, const caf::error& reason) {
  const auto& policy = policy_of(kind);
  const bool failed = reason && reason != caf::exit_reason::normal;
  const auto decided = reason == killed_by_chaos
                           ? verdict::restart
                           : histories_[kind].judge(policy, failed, steady_clock::now());
  if (decided == verdict::restart) {
    ++shared_.restarts;
    shared_.log.write("actor_restart", {{"actor", policy.name}});
  } else if (decided == verdict::escalate) {
    shared_.log.write("actor_escalate", {{"actor", policy_of(kind_).name}, {"child", policy.name}});
    self_->quit(caf::sec::runtime_error);
  }
  return decided == verdict::restart;
}

}  // namespace bulkhead
