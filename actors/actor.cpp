#include "actors/actor.hpp"

namespace bulkhead {
namespace {

gauges& gauges_of(const tenant_context* tenant, services& shared) {
  return tenant != nullptr ? tenant->gauges : shared.gauges;
}

std::uint64_t group_of(const tenant_ptr& tenant) {
  return tenant ? tenant->group : 0;
}

json log_fields(std::string_view kind, const tenant_context* tenant) {
  json fields{{"actor", kind}};
  if (tenant != nullptr) fields["tenant"] = tenant->place.name;
  return fields;
}

}  // namespace

actor::actor(actor_context context, std::string_view kind, std::string label)
    : context_(std::move(context)), kind_(kind) {
  auto& self = context_.self;
  // CAF's defaults print to stdout, and end an actor for what others did wrong.
  self.set_default_handler(caf::drop);
  self.set_error_handler([](caf::error&) {});
  self.set_down_handler([](caf::down_msg&) {});
  self.set_exception_handler([this](std::exception_ptr& thrown) -> caf::error {
    // Nothing restarts one that is outside the tree, so the fault is the process's.
    if (kind_.empty()) loop().post([thrown] { std::rethrow_exception(thrown); });
    // Not its message, which may quote a call's arguments.
    shared().log.write("actor_exception", log_fields(kind_, tenant().get()));
    return caf::sec::runtime_error;
  });
  self.set_exit_handler([this](caf::exit_msg& exit) {
    if (exit.reason == killed_by_chaos) {
      ++shared().chaos_kills;
      ++gauges_of(tenant().get(), shared()).chaos_kills;
      shared().log.write("chaos_kill", log_fields(kind_, tenant().get()));
    }
    context_.self.quit(exit.reason);
  });
  if (kind_.empty()) return;
  ++gauges_of(tenant().get(), shared()).live_actors;
  shared().census.with([&](auto& live) {
    live[{group_of(tenant()), self.id()}] = {kind, &self, tenant().get(), std::move(label)};
  });
}

actor::~actor() {
  // A step may own a subscription, which looks for its own step as it goes.
  std::exchange(steps_, {}).clear();
  if (kind_.empty()) return;
  shared().census.with([&](auto& live) { live.erase({group_of(tenant()), context_.self.id()}); });
  --gauges_of(tenant().get(), shared()).live_actors;
}

void actor::resume(woken wake) {
  const auto filed = steps_.find(wake.number);
  if (filed == steps_.end()) return;
  if (!filed->second.is_on_its_way) return steps_.extract(filed).mapped().next();
  *filed->second.is_on_its_way = false;
  const auto next = filed->second.next;  // It may end its own subscription.
  next();
}

os::waker actor::make_waker(step next) {
  const auto number = ++steps_filed_;
  auto is_on_its_way = std::make_shared<std::atomic<bool>>(false);
  steps_[number] = {std::move(next), is_on_its_way};
  return {{this, [number](actor* owner) { std::ignore = owner->steps_.extract(number); }},
          [self = own<caf::actor>(), number, is_on_its_way = std::move(is_on_its_way)] {
            if (!is_on_its_way->exchange(true)) notify(self, woken{number});
          }};
}

os::subscription actor::subscribe(step next, const std::function<os::subscription(step)>& attach) {
  auto made = make_waker(std::move(next));
  return std::make_shared<std::pair<os::subscription, os::subscription>>(
      std::move(made.interest), attach(std::move(made.wake)));
}

os::subscription actor::after(milliseconds delay, step next) {
  return subscribe(std::move(next),
                   [&](step wake) { return loop().after(delay, std::move(wake)); });
}

permit actor::when_returned(step next) {
  steps_[++steps_filed_] = {std::move(next), nullptr};
  return {own<caf::actor>(), woken{steps_filed_}};
}

void actor::retry_after(milliseconds delay, step next) {
  const auto retry = retries_.emplace(retries_.end());
  *retry = after(delay, [this, retry, next = std::move(next)] {
    retries_.erase(retry);
    next();
  });
}

void actor::offload(std::function<void()> work, std::function<void(std::exception_ptr)> next,
                    std::stop_token abandoned) {
  const auto thrown = std::make_shared<std::exception_ptr>();
  const auto done = when_returned([next = std::move(next), thrown, abandoned] {
    if (!abandoned.stop_requested()) next(*thrown);
  });
  try {
    shared().workers.run(
        [owner = tenant(), done, thrown, work = std::move(work)]() mutable {
          try {
            std::exchange(work, {})();
          } catch (...) {
            *thrown = std::current_exception();
          }
        },
        std::move(abandoned));
  } catch (const std::system_error&) {  // No thread could be had.
    *thrown = std::current_exception();
  }
}

void actor::on_down(std::function<void(const caf::down_msg&)> handler) const {
  context_.self.set_down_handler(
      [handler = std::move(handler)](caf::down_msg& down) { handler(down); });
}

bool actor::should_restart(const actor_kind& kind, const caf::error& reason) {
  auto history = std::ranges::find(histories_, kind.name, &decltype(histories_)::value_type::first);
  if (history == histories_.end())
    history = histories_.insert_after(histories_.before_begin(), {kind.name, {}});
  const auto decided = after_end(kind, reason, history->second, tenant().get());
  if (decided == next_step::escalate) escalate(kind);
  return decided == next_step::restart;
}

next_step actor::after_end(const actor_kind& kind, const caf::error& reason,
                           restart_history& history, const tenant_context* of) const {
  const bool failed = reason && reason != caf::exit_reason::normal;
  const auto decided = reason == killed_by_chaos
                           ? next_step::restart
                           : history.after_end(kind, failed, steady_clock::now());
  if (decided == next_step::restart) {
    ++gauges_of(of, shared()).restarts;
    shared().log.write("actor_restart", log_fields(kind.name, of));
  }
  return decided;
}

void actor::escalate(const actor_kind& failed_child) const {
  auto fields = log_fields(kind_, tenant().get());
  fields["child"] = failed_child.name;
  shared().log.write("actor_escalate", fields);
  context_.self.quit(caf::sec::runtime_error);
}

}  // namespace bulkhead
