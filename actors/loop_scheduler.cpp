#include "actors/loop_scheduler.hpp"

#include <caf/all.hpp>
#include <cstdlib>

#include "actors/mailbox.hpp"

namespace bulkhead {
namespace {

/// How many messages one actor handles before the others and the transport get their turn.
constexpr std::size_t messages_per_turn = 64;

/// Actors use the loop's timers, which can be cancelled. To ask CAF for one is a bug.
class unused_clock final : public caf::actor_clock {
  using actor = caf::abstract_actor*;
  using receiver = caf::strong_actor_ptr;

  // clang-format off
  void set_ordinary_timeout(time_point, actor, caf::atom_value, std::uint64_t) override { std::abort(); }
  void set_multi_timeout(time_point, actor, caf::atom_value, std::uint64_t) override { std::abort(); }
  void set_request_timeout(time_point, actor, caf::message_id) override { std::abort(); }
  void schedule_message(time_point, receiver, caf::mailbox_element_ptr) override { std::abort(); }
  void schedule_message(time_point, caf::group, receiver, caf::message) override { std::abort(); }
  void cancel_ordinary_timeout(actor, caf::atom_value) override {}
  void cancel_request_timeout(actor, caf::message_id) override {}
  void cancel_timeouts(actor) override {}
  void cancel_all() override {}
  // clang-format on
};

class loop_scheduler final : public caf::scheduler::abstract_coordinator, caf::execution_unit {
 public:
  loop_scheduler(caf::actor_system& system, os::event_loop& loop)
      : abstract_coordinator(system), execution_unit(&system), loop_(loop) {}

 private:
  void enqueue(caf::resumable* job) override {
    // CAF has a few actors of its own.
    const auto* ours = dynamic_cast<mailbox*>(job);
    (ours != nullptr ? ours->loop : loop_).post([this, job] {
      if (job->resume(this, messages_per_turn) == caf::resumable::resume_later) return enqueue(job);
      intrusive_ptr_release(job);
    });
  }

  void exec_later(caf::resumable* job) override { enqueue(job); }

  /// CAF's own printer takes a thread, and writes to stdout.
  void start() override {
    utility_actors_[printer_id] =
        abstract_coordinator::system().spawn<caf::event_based_actor, caf::hidden>();
  }

  void stop() override {
    utility_actors_ = {};
    loop_.run_ready();
  }

  caf::actor_clock& clock() noexcept override { return clock_; }

  os::event_loop& loop_;
  unused_clock clock_;
};

}  // namespace

loop_scheduler_config::loop_scheduler_config(os::event_loop& loop) {
  module_factories.emplace_back([&loop](caf::actor_system& system) {
    return new loop_scheduler{system, loop};
  });
}

}  // namespace bulkhead
