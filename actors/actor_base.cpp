#include "actors/actor_base.hpp"

namespace bulkhead {
namespace {

actor_counts& counts_of(tenant_state* tenant, services& shared) {
  return tenant != nullptr ? tenant->actors : shared.common_actors;
}

json log_fields(actor_kind kind, const tenant_state* tenant) {
  json fields{{"actor", policy_of(kind).name}};
  if (tenant != nullptr) fields["tenant"] = tenant->place.tenant;
  return fields;
}

}  // namespace

void kill(const caf::actor_addr& victim, caf::exit_reason reason) {
  if (const auto handle = caf::actor_cast<caf::actor>(victim)) {
    caf::anon_send<caf::message_priority::high>(handle, caf::exit_msg{{}, reason});
  }
}

actor_core::actor_core(caf::scheduled_actor* self, actor_kind kind, services& shared,
                       tenant_handle tenant, std::string label)
    : self_(self), kind_(kind), shared_(shared), owner_(std::move(tenant)) {
  // CAF's defaults print to stdout, and end an actor for what others did wrong.
  self->set_default_handler(caf::drop);
  self->set_error_handler([](caf::error&) {});
  self->set_down_handler([](caf::down_msg&) {});
  self->set_exception_handler([this](std::exception_ptr&) -> caf::error {
    // Not its message, which may quote a call's arguments.
    shared_.log.write("actor_exception", log_fields(kind_, owner_.get()));
    return caf::sec::runtime_error;
  });
  self->set_exit_handler([this](caf::exit_msg& exit) {
    if (exit.reason == killed_by_chaos) {
      ++shared_.chaos_kills;
      ++counts_of(owner_.get(), shared_).chaos_kills;
      shared_.log.write("chaos_kill", log_fields(kind_, owner_.get()));
    }
    self_->quit(exit.reason);
  });
  ++counts_of(owner_.get(), shared_).live;
  shared.census.with([&](auto& live) {
    live[self->id()] = {kind, self->address(), owner_.get(), std::move(label)};
  });
}

actor_core::~actor_core() {
  shared_.census.with([&](auto& live) { live.erase(self_->id()); });
  --counts_of(owner_.get(), shared_).live;
}

std::function<void()> actor_core::waker(step next) const {
  return [actor = caf::actor_cast<caf::actor>(self_), next = std::move(next)] {
    caf::anon_send(actor, resume{next});
  };
}

os::subscription actor_core::subscribe(step next,
                                       const std::function<os::subscription(step)>& attach) const {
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

void actor_core::offload(std::function<void()> work, std::function<void(std::exception_ptr)> next,
                         std::stop_token abandoned) const {
  auto thrown = std::make_shared<std::exception_ptr>();
  auto wake = waker([next = std::move(next), thrown] { next(*thrown); });
  shared_.workers.run(
      [owner = owner_, work = std::move(work), wake = std::move(wake), thrown] {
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
  const auto decided = judge_end(kind, reason, histories_[kind], owner_.get());
  if (decided == verdict::escalate) escalate(kind);
  return decided == verdict::restart;
}

verdict actor_core::judge_end(actor_kind kind, const caf::error& reason, restart_history& history,
                              tenant_state* of) {
  const bool failed = reason && reason != caf::exit_reason::normal;
  const auto decided = reason == killed_by_chaos
                           ? verdict::restart
                           : history.judge(policy_of(kind), failed, steady_clock::now());
  if (decided == verdict::restart) {
    ++counts_of(of, shared_).restarts;
    shared_.log.write("actor_restart", log_fields(kind, of));
  }
  return decided;
}

void actor_core::escalate(actor_kind failed_child) const {
  auto fields = log_fields(kind_, owner_.get());
  fields["child"] = policy_of(failed_child).name;
  shared_.log.write("actor_escalate", fields);
  self_->quit(caf::sec::runtime_error);
}

}  // namespace bulkhead
